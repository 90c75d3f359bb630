#include "platform/core/translate/tally_code.hpp"

namespace tracesim::x86 {

// TallyBuilder::add_branch, for `from` in RSI, `to` in RCX, and `length`, `kind` and `taken` in
// EDX. It returns with CF clear if the tally is full.
void TallyCode::write_routine(Emitter& out)
{
    using model::Branch;
    constexpr std::size_t bytes = offsetof(Branch, length);
    static_assert(offsetof(Branch, kind) == bytes + 1 && offsetof(Branch, taken) == bytes + 2 &&
                  offsetof(Branch, mispredicted) == bytes + 3);
    const TranslationContext& context = out.context;
    const TallyBuilder& tally = context.tally;
    const Branch& first = tally.branches_[0];
    const asmjit::Label full = out.newLabel();
    out.mov(host::rdi, out.at(tally.branch_count_));
    out.cmp(host::rdi, out.at(tally.branch_room_));
    out.jae(full);
    out.inc(out.at(tally.branch_count_));
    out.imul(host::edi, host::edi, sizeof(Branch));
    out.mov(out.at(first.from, host::rdi), host::rsi);
    out.mov(out.at(first.to, host::rdi), host::rcx);
    out.mov(host::rax, pinned::cursor);
    out.shr(host::rax, std::countr_zero(sizeof(Ticks)));
    out.add(host::rax, out.at(context.run.first_instruction));
    out.mov(out.at(first.instruction, host::rdi), host::rax);
    if (!context.timing.flat) {
        out.mov(host::eax, out.at(context.cpu.effects.bits));
        out.and_(host::eax, u32{Effects::mispredicted});
        out.shl(host::eax, 24 - std::countr_zero(u32{Effects::mispredicted}));
        out.or_(host::edx, host::eax);
        out.mov(host::rax, pinned::last_retire);
        out.shr(host::rax, std::countr_zero(ticks_per_cycle));
    }
    out.add(host::rax, out.at(context.run.first_cycle));
    out.mov(out.at(first.cycle, host::rdi), host::rax);
    host::Mem four_bytes = out.at(first.length, host::rdi);
    four_bytes.setSize(sizeof(u32));
    out.mov(four_bytes, host::edx);
    out.mov(host::al, out.at(context.run.traced_ring));
    out.mov(out.at(first.target_ring, host::rdi), host::al);
    out.stc();
    out.ret();
    out.bind(full);
    out.cmp(out.at(tally.lists_branches_), 1);
    out.ret();
}

void TallyCode::add_block(Emitter& out, const Block& block, const asmjit::Label& past_horizon)
{
    if (!out.context.counts_static_events()) {
        return;
    }
    TallyBuilder& tally = out.context.tally;
    for (std::size_t n = 0; n < static_events.size(); ++n) {
        out.add(out.at(tally.count(static_events[n])), block.static_counts[n]);
    }
    for (const model::Event event : static_events) {
        out.mov(host::rax, out.at(tally.count(event)));
        out.cmp(host::rax, out.at(tally.allowance_[event]));
        out.ja(past_horizon);
    }
}

// The limit on steps keeps the counts within their allowances.
void TallyCode::add_branch(Emitter& out, const Instruction& branch, bool taken,
                           std::optional<LinearAddress> target, const asmjit::Label& past_horizon)
{
    const TranslationContext& context = out.context;
    if (context.watched.lists_branches) {
        out.mov(host::rsi, branch.address.value);
        if (!target) {
            out.mov(host::rcx, out.at(context.cpu.registers.rip));
        } else if (const u64 distance = *target - branch.address; fits_32_bits(distance)) {
            out.lea(host::rcx, host::ptr(host::rsi, static_cast<std::int32_t>(distance)));
        } else {
            out.mov(host::rcx, target->value);
        }
        out.mov(host::edx, branch.length | static_cast<u32>(branch.branch) << 8 | u32{taken} << 16);
        out.call_to(out.routines.list_branch);
        out.jnc(past_horizon);
    }
    (model::branch_events(branch.branch, taken, false) & context.watched.events)
        .for_each([&](model::Event event) { out.inc(out.at(context.tally.count(event))); });
}

}  // namespace tracesim::x86
