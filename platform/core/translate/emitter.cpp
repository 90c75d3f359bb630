#include "platform/core/translate/emitter.hpp"

#include "platform/core/translate/timing_code.hpp"

#include <stdexcept>

namespace tracesim::x86 {

Emitter::Emitter(const Machine& target, const Routines& shared, const u8* place)
    : machine(target), routines(shared), place_(place)
{
    holder_.init(asmjit::Environment::host(), reinterpret_cast<u64>(place));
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
        {{kept::registers, &machine.cpu.registers},
         {kept::ready, TimingCode::ready_base(machine.pipeline)},
         {kept::run, &machine.run}}};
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

void Emitter::point(const host::Gp& target, const void* object)
{
    lea(target, at(object, 0));
}

void Emitter::put(const host::Mem& target, u64 value)
{
    if (target.size() < sizeof(u64) || fits_32_bits(value)) {
        mov(target, value);
    } else {
        mov(host::r10, value);
        mov(target, host::r10);
    }
}

void Emitter::raise_to(const host::Gp& target, const host::Gp& least)
{
    cmp(target, least);
    cmovb(target, least);
}

void Emitter::raise_to(const host::Gp& target, const host::Mem& least)
{
    mov(host::r10, least);
    raise_to(target, host::r10);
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

asmjit::Label Emitter::aside(std::function<void()> write)
{
    return asides_.emplace_back(newLabel(), std::move(write)).first;
}

std::span<const u8> Emitter::finish()
{
    for (const auto& [label, write] : asides_) {
        bind(label);
        write();
    }
    return {bufferData(), offset()};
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
