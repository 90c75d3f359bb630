#include "platform/core/translate/hit_code.hpp"

#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

using CacheEntry = FirstLevelCache::Entry;

// What the routines for loads and stores keep in registers.
constexpr host::Gpq start = host::rdx;
constexpr host::Gpq first_byte = host::rdi;  // Its physical address.
constexpr host::Gpq last_byte = host::rsi;
constexpr host::Gpq tlb_entry = host::r8;
constexpr host::Gpq line_entry = host::r9;
constexpr host::Gpq head_slot = host::r10;  // See find_store_slots.
constexpr host::Gpq tail_slot = host::rax;

}  // namespace

HitCode::HitCode(Emitter& emitter)
    : out_(emitter), model_(emitter.pipeline().model()), memory_(model_.memory())
{
}

void HitCode::write_routines(Emitter& emitter)
{
    Routines::Timing& routines = emitter.timing_routines();
    for (unsigned size = 0; size < routines.load.size(); ++size) {
        routines.load[size] = emitter.start_routine();
        HitCode(emitter).write_load(1U << size);
        routines.store[size] = emitter.start_routine();
        HitCode(emitter).write_store(1U << size);
    }
}

// MemorySystem::try_hit, up to its first change.
void HitCode::find_hit(const MemoryReference& where, u32 size, const asmjit::Label& miss)
{
    const auto find_hint = [&](const host::Gp& entry, const FirstLevelCache& cache) {
        out_.and_(host::eax, cache.hints_.size() - 1);
        out_.mov(entry, out_.at(cache.hints_[0], host::rax, sizeof(void*)));
    };
    const auto expect = [&](const host::Gp& entry, const host::Gp& line) {
        out_.cmp(line, host::ptr(entry, offsetof(CacheEntry, line)));
        out_.jne(miss);
    };
    out_.mov(host::rsi, out_.at(where.linear));
    out_.mov(first_byte, out_.at(where.physical));
    out_.shr(host::rsi, std::countr_zero(page_size));
    out_.xor_(host::rsi, out_.at(memory_.tlbs_.address_space_));
    out_.mov(host::eax, host::esi);
    find_hint(tlb_entry, memory_.tlbs_.data_);
    expect(tlb_entry, host::rsi);

    out_.mov(host::eax, first_byte.r32());
    out_.shr(host::eax, std::countr_zero(cache_line_size));
    find_hint(line_entry, memory_.l1_data_);
    out_.lea(last_byte, host::ptr(first_byte, static_cast<std::int32_t>(size - 1)));
    out_.mov(host::rax, last_byte);
    out_.shr(host::rax, std::countr_zero(cache_line_size));
    expect(line_entry, host::rax);
}

// The rest of it.
void HitCode::note_hit()
{
    out_.mov(host::rcx, out_.at(memory_.uses_));
    out_.inc(host::rcx);
    out_.mov(out_.at(memory_.uses_), host::rcx);
    out_.mov(host::ptr(tlb_entry, offsetof(CacheEntry, last_use)), host::rcx);
    out_.mov(host::ptr(line_entry, offsetof(CacheEntry, last_use)), host::rcx);
}

// StoreBuffer::at for the first and the last byte. Each slot's number is times its granule.
void HitCode::find_store_slots()
{
    constexpr u32 mask = (StoreBuffer::slots - 1) * StoreBuffer::granule;
    out_.mov(tail_slot.r32(), first_byte.r32());
    out_.shr(tail_slot.r32(), std::countr_zero(page_size / StoreBuffer::granule));
    out_.mov(head_slot.r32(), tail_slot.r32());
    out_.xor_(head_slot.r32(), first_byte.r32());
    out_.xor_(tail_slot.r32(), last_byte.r32());
    out_.and_(head_slot.r32(), mask);
    out_.and_(tail_slot.r32(), mask);
}

// PipelineModel::reserve, after which the access starts with a cycle.
void HitCode::wait_for_port(Ticks& port, Ticks interval)
{
    out_.mov(host::rcx, out_.at(port));
    out_.keep_later(host::rcx, pinned::next_issue);
    out_.keep_later(start, host::rcx);
    out_.add(host::rcx, interval);
    out_.mov(out_.at(port), host::rcx);
    out_.mov(start.r8(), 0);
}

// A load that hits, and that no store begins or ends within. So it is forwarded whole or not at
// all.
void HitCode::write_load(u32 size)
{
    const StoreBuffer::Entry& stored = memory_.stores_.entries_[0];
    const auto field = [&](const auto& of_first, const host::Gp& slot) {
        return out_.at(of_first, slot, sizeof(stored) / StoreBuffer::granule);
    };
    const asmjit::Label other = out_.out_of_line([&out = out_, size] {
        out.mov(host::r8d, size);
        jump_to_method<&PipelineModel::load>(out);
    });
    find_hit(memory_.effects_.load, size, other);
    find_store_slots();
    if (size > 1) {
        out_.sub(last_byte.r32(), field(stored.address, tail_slot));
        out_.cmp(last_byte.r32(), size - 1);
        out_.jb(other);
    }
    out_.sub(first_byte.r32(), field(stored.address, head_slot));
    out_.sub(first_byte.r32(), field(stored.size, head_slot));
    out_.sbb(host::rax, host::rax);
    if (size > 1) {
        out_.add(first_byte.r32(), size - 1);
        out_.jc(other);
    }
    out_.and_(host::rax, field(stored.ready, head_slot));

    note_hit();
    wait_for_port(model_.load_ports_, model_.load_interval_);
    out_.mov(out_.at(memory_.load_start_), start);
    out_.add(start, memory_.l1_latency_);
    out_.mov(host::rcx, host::ptr(line_entry, offsetof(CacheEntry, arrival)));
    out_.mov(out_.at(memory_.load_arrival_), host::rcx);
    out_.keep_later(host::rax, host::rcx);
    out_.keep_later(host::rax, start);
    out_.mov(out_.at(memory_.load_done_), host::rax);
    out_.ret();
}

// A store that hits a dirty line. If it is wider than a granule, it must consist of whole ones.
void HitCode::write_store(u32 size)
{
    constexpr u32 granule = StoreBuffer::granule;
    StoreBuffer& stores = memory_.stores_;
    const asmjit::Label other = out_.out_of_line([&out = out_, size] {
        out.mov(host::r8d, size);
        jump_to_method<&PipelineModel::store>(out);
    });
    find_hit(memory_.effects_.store, size, other);
    out_.cmp(host::byte_ptr(line_entry, offsetof(CacheEntry, is_dirty)), 0);
    out_.je(other);
    if (size > granule) {
        out_.test(first_byte.r8(), granule - 1);
        out_.jnz(other);
    }
    out_.keep_later(start, host::rcx);
    note_hit();
    wait_for_port(model_.store_ports_, model_.store_interval_);

    // StoreBuffer::draw_latency
    constexpr host::Gpq ready = host::rcx;
    out_.mov(ready, StoreBuffer::multiplier);
    out_.imul(ready, out_.at(stores.random_));
    out_.mov(host::rax, StoreBuffer::increment);
    out_.add(ready, host::rax);
    out_.mov(out_.at(stores.random_), ready);
    out_.shr(ready, 32);
    out_.imul(ready, ready, stores.spread_);
    out_.shr(ready, 32);
    out_.shl(ready, std::countr_zero(ticks_per_cycle));
    out_.lea(ready, host::ptr(start, ready, 0,
                              static_cast<std::int32_t>(stores.shortest_ * ticks_per_cycle)));

    // StoreBuffer::record. The address and the size are stored as one.
    constexpr host::Gpq extent = host::r8;
    const auto record = [&](const host::Gp& slot) {
        const StoreBuffer::Entry& stored = stores.entries_[0];
        host::Mem both = out_.at(stored.address, slot, sizeof(stored) / granule);
        both.setSize(sizeof(u64));
        out_.mov(both, extent);
        out_.mov(out_.at(stored.ready, slot, sizeof(stored) / granule), ready);
    };
    out_.mov(extent.r32(), first_byte.r32());
    out_.bts(extent, 32 + std::countr_zero(size));
    find_store_slots();
    record(head_slot);
    if (size > 1) {
        record(tail_slot);
    }
    for (u32 offset = granule; offset + granule < size; offset += granule) {
        // Within a line, two slots differ as their addresses do.
        out_.lea(host::eax, host::ptr(first_byte, static_cast<std::int32_t>(offset)));
        out_.xor_(host::eax, first_byte.r32());
        out_.xor_(host::eax, head_slot.r32());
        record(host::rax);
    }
    out_.lea(host::rax, host::ptr(start, ticks_per_cycle));
    out_.ret();
}

void HitCode::write_direction(Emitter& out, bool taken, Ticks slots)
{
    using tournament::Lesson;
    PipelineModel& model = out.pipeline().model();
    const BranchPredictor& predictor = model.predictor();
    const auto finish_with = [&]<auto method>(Method<method> /*method*/, const host::Gp& time) {
        return out.out_of_line([&out, time] {
            out.push(host::rax);  // It aligns the stack.
            call_model<method>(out, {time});
            out.mov(pinned::next_issue, host::rax);
            out.pop(host::rax);
            out.ret();
        });
    };

    // BranchPredictor::predict_direction
    out.mov(host::rax, out.at(predictor.history_));
    out.lea(host::rcx, host::ptr(host::rax, host::rax, 0, taken ? 1 : 0));
    out.mov(out.at(predictor.history_), host::rcx);
    out.and_(host::eax, BranchPredictor::history_mask);
    out.mov(host::rcx, BranchPredictor::golden_ratio);
    out.imul(host::rax, host::rcx);
    out.shr(host::rax, 32);
    out.and_(host::r9d, predictor.mask_);
    out.and_(host::eax, predictor.mask_);
    out.xor_(host::eax, host::r9d);
    out.mov(host::rsi, predictor.by_address_.data());
    out.mov(host::rdi, predictor.by_history_.data());
    const host::Mem entry = host::byte_ptr(host::rsi, host::r9);
    const host::Mem direction = host::byte_ptr(host::rdi, host::rax);
    const auto& lessons = tournament::lessons[taken ? 1 : 0];
    out.movzx(host::ecx, direction);
    out.movzx(host::edx, entry);
    out.shl(host::ecx, std::countr_zero(lessons[0].size()));
    out.add(host::ecx, host::edx);
    out.mov(host::ecx, out.at(lessons[0][0], host::rcx, sizeof(Lesson)));
    static_assert(offsetof(Lesson, entry) == 0 && offsetof(Lesson, direction) == 1);
    out.mov(entry, host::cl);
    out.mov(direction, host::ch);
    out.test(host::ecx, 1U << 8 * offsetof(Lesson, was_right));
    out.jz(finish_with(Method<&PipelineModel::recover>{}, host::r8));

    // PipelineModel::issue_after_branch
    if (taken) {
        out.mov(host::rax, out.at(model.taken_branches_));
        out.keep_later(host::rax, pinned::next_issue);
        out.lea(host::rcx, host::ptr(host::rax, ticks_per_cycle));
        out.mov(out.at(model.taken_branches_), host::rcx);
    }
    if (slots != 0) {
        out.add(pinned::next_issue, slots);
    }
    if (taken) {
        out.keep_later(pinned::next_issue, host::rax);
        out.cmp(out.at(model.front_end().uses_decoders()), 0);
        out.jne(finish_with(Method<&PipelineModel::leave_decoders>{}, pinned::next_issue));
    }
    out.ret();
}

}  // namespace tracesim::x86
