#include "platform/core/translate/emitter.hpp"

#include <boost/container/static_vector.hpp>

#include <stdexcept>

namespace tracesim::x86 {

Emitter::Emitter(const TranslationContext& target, Routines& shared, Places places)
    : context(target), routines(shared), places_(places), origin_(places.common)
{
    holder_.init(asmjit::Environment::host(), reinterpret_cast<u64>(origin_));
    holder_.setErrorHandler(&thrower_);
    holder_.attach(this);
    addEncodingOptions(asmjit::EncodingOptions::kOptimizeForSize);
}

void Emitter::Thrower::handleError(asmjit::Error /*error*/, const char* message,
                                   BaseEmitter* /*origin*/)
{
    throw std::logic_error(std::string("cannot translate a block: ") + message);
}

host::Mem Emitter::at(const void* object, unsigned size)
{
    const std::array<std::pair<host::Gp, const void*>, 3> bases{
        {{pinned::registers, registers_base()},
         {pinned::model, &pipeline().model()},
         {pinned::run, &context.run}}};
    const auto distance = [&](const auto& base) {
        return static_cast<i64>(reinterpret_cast<u64>(object) - reinterpret_cast<u64>(base.second));
    };
    const auto& nearest =
        *std::ranges::min_element(bases, {}, [&](auto& base) { return std::abs(distance(base)); });
    if (fits_32_bits(distance(nearest))) {
        return host::ptr(nearest.first, static_cast<std::int32_t>(distance(nearest)), size);
    }
    mov(host::r11, object);
    return host::ptr(host::r11, 0, size);
}

const void* Emitter::start_routine()
{
    while (reinterpret_cast<u64>(here()) % cache_line_size != 0) {
        nop();
    }
    return here();
}

void Emitter::load_address(const host::Gp& target, const void* object)
{
    lea(target, at(object, 0));
}

void Emitter::store_constant(const host::Mem& target, u64 value)
{
    if (target.size() < sizeof(u64) || fits_32_bits(value)) {
        mov(target, value);
    } else {
        mov(host::r10, value);
        mov(target, host::r10);
    }
}

// A parallel move: no register is overwritten while another argument is still in it.
void Emitter::load_arguments(std::initializer_list<asmjit::Operand> arguments)
{
    constexpr std::array targets{host::rsi, host::rdx, host::rcx, host::r8, host::r9};
    struct Move {
        asmjit::Operand target;
        asmjit::Operand source;
    };
    boost::container::static_vector<Move, targets.size()> moves;
    for (std::size_t n = 0; const asmjit::Operand& source : arguments) {
        if (const host::Gp& target = targets.at(n++); source != target && !source.isNone()) {
            moves.push_back({target, source});
        }
    }
    while (!moves.empty()) {
        const auto next = std::ranges::find_if(moves, [&](const Move& move) {
            return std::ranges::count(moves, move.target, &Move::source) == 0;
        });
        if (next != moves.end()) {
            emit(host::Inst::kIdMov, next->target, next->source);
            moves.erase(next);
            continue;
        }
        const asmjit::Operand in_cycle = moves.front().target;
        emit(host::Inst::kIdMov, host::r10, in_cycle);
        for (Move& move : moves) {
            move.source = move.source == in_cycle ? asmjit::Operand(host::r10) : move.source;
        }
    }
}

void Emitter::call_address(u64 address)
{
    constexpr u8 relative_call = 0xe8;
    const u64 distance = address - reinterpret_cast<u64>(here()) - (1 + sizeof(u32));
    if (fits_32_bits(distance)) {
        db(relative_call);
        dd(static_cast<u32>(distance));
    } else {
        mov(host::rax, address);
        call(host::rax);
    }
}

asmjit::Label Emitter::out_of_line(std::function<void()> write)
{
    const asmjit::Label label = newLabel();
    out_of_line_.emplace_back([this, label, its_clock = clock, write = std::move(write)] {
        clock = its_clock;
        bind(label);
        write();
    });
    return label;
}

std::pair<std::span<const u8>, std::span<const u8>> Emitter::finish()
{
    asmjit::Section* rare = nullptr;
    holder_.newSection(&rare, "rare");
    section(rare);
    origin_ = places_.rare;
    for (; !out_of_line_.empty(); out_of_line_.pop_front()) {
        out_of_line_.front()();
    }
    rare->setOffset(places_.rare - places_.common);
    holder_.resolveUnresolvedLinks();
    const asmjit::Section* const common = holder_.textSection();
    return {{common->data(), common->bufferSize()}, {rare->data(), rare->bufferSize()}};
}

host::Gp sized(const host::Gp& whole, unsigned bytes)
{
    switch (bytes) {
    case 1:
        return whole.r8();
    case 2:
        return whole.r16();
    case 4:
        return whole.r32();
    default:
        return whole.r64();
    }
}

}  // namespace tracesim::x86
