#include "platform/core/translate/exit_code.hpp"

#include "platform/core/translate/tally_code.hpp"
#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

// BlockCache::find_recent
void ExitCode::write_routine(Emitter& emitter)
{
    using Entry = BlockCache::JumpCacheEntry;
    const TranslationContext& context = emitter.context;
    const Entry& first = context.blocks.jump_cache_entry({0});
    const auto of_entry = [&](const auto& field) { return emitter.at(field, host::rcx); };
    const asmjit::Label unknown = emitter.newLabel();
    emitter.mov(host::rdx, emitter.at(context.cpu.registers.rip));
    emitter.mov(host::ecx, host::edx);
    emitter.shr(host::ecx, BlockCache::jump_cache_bits);
    emitter.xor_(host::ecx, host::edx);
    emitter.and_(host::ecx, (1U << BlockCache::jump_cache_bits) - 1);
    static_assert(std::has_single_bit(sizeof(Entry)));
    emitter.shl(host::ecx, std::countr_zero(sizeof(Entry)));
    emitter.cmp(host::rdx, of_entry(first.address));
    emitter.jne(unknown);
    emitter.mov(host::rdx, emitter.at(context.run.context));
    emitter.cmp(host::rdx, of_entry(first.context));
    emitter.jne(unknown);
    emitter.mov(host::rax, of_entry(first.code));
    emitter.ret();
    emitter.bind(unknown);
    emitter.mov(host::rax, &no_host_code);
    emitter.ret();
}

asmjit::Label ExitCode::side_exit()
{
    if (!side_exit_.isValid()) {
        side_exit_ =
            out_.out_of_line([&out = out_, instruction = &instruction_, position = position_] {
                out.lea(pinned::cursor, cursor_at(position));
                out.store_constant(out.at(&out.context.run.instruction, sizeof(u64)),
                                   reinterpret_cast<u64>(instruction));
                out.ret();
            });
    }
    return side_exit_;
}

bool ExitCode::needs_check(u32 effects) const
{
    return !out_.context.timing.flat || (effects & out_.context.watched.effects) != 0;
}

void ExitCode::jump_if_in_doubt(u32 effects, const asmjit::Label& check) const
{
    const TranslationContext& context = out_.context;
    const u32 from_timing = context.timing.flat ? 0 : timed_effects_of(effects);
    if (!context.timing.flat) {
        out_.cmp(pinned::last_retire, out_.at(context.run.limit));
        out_.jae(check);
    }
    if ((from_timing & context.watched.effects) != 0) {
        out_.mov(host::eax, out_.at(context.cpu.effects.bits));
        out_.test(out_.at(context.run.watched_effects), host::eax);
        out_.jnz(check);
    } else if ((effects & context.watched.effects) != 0) {
        out_.test(out_.at(context.run.watched_effects), effects);
        out_.jnz(check);
    }
}

void ExitCode::call_check() const
{
    out_.mov(host::rsi, &instruction_);
    out_.lea(host::rdx, cursor_at(position_ + 1));
    out_.call_to(out_.routines.check);
}

void ExitCode::check_bounds(u32 effects, bool is_stored) const
{
    if (!needs_check(effects)) {
        return;
    }
    const asmjit::Label within = out_.newLabel();
    jump_if_in_doubt(effects, out_.out_of_line([*this, effects, is_stored, within] {
        if (!is_stored) {
            out_.mov(out_.at(out_.context.cpu.effects.bits), effects);
        }
        call_check();
        out_.jmp(within);
    }));
    out_.bind(within);
}

// Helpers::check counts, lists and accounts for the branch itself, so its path skips that code.
void ExitCode::follow_branch(u32 effects, std::optional<LinearAddress> target) const
{
    const TranslationContext& context = out_.context;
    const bool taken = (effects & Effects::not_taken) == 0;
    const asmjit::Label counted = out_.newLabel();
    asmjit::Label check;
    if (needs_check(effects) || context.watched.lists_branches) {
        check = out_.out_of_line([*this, &cpu = context.cpu, effects, taken, target, counted] {
            if (out_.context.timing.flat) {
                out_.mov(out_.at(cpu.effects.bits), effects);
            } else if (!taken) {
                out_.or_(out_.at(cpu.effects.bits), u32{Effects::not_taken});
            }
            if (target) {
                out_.store_constant(out_.at(cpu.registers.rip), target->value);
            }
            call_check();
            out_.jmp(counted);
        });
        jump_if_in_doubt(effects, check);
    }
    TallyCode::add_branch(out_, instruction_, taken, target, check);
    if (context.sums_waits() && taken) {
        write_aftermath(out_, instruction_);
    }
    out_.bind(counted);
    chain(target);
}

// A jump within a page can be linked to its target in the same frame, whatever the mapping is
// later.
void ExitCode::chain(std::optional<LinearAddress> next) const
{
    const LinearAddress& rip = out_.context.cpu.registers.rip;
    if (next && next->page() == instruction_.address.page()) {
        out_.long_().jmp(out_.out_of_line(
            [&out = out_, &rip, next, jump = out_.here(), line = instruction_.line] {
                out.mov(out.at(out.context.run.unlinked_line), line);
                out.store_constant(out.at(rip), next->value);
                out.store_constant(out.at(&out.context.run.unlinked_jump, sizeof(u64)),
                                   reinterpret_cast<u64>(jump));
                out.ret();
            }));
        return;
    }
    if (next) {
        out_.store_constant(out_.at(rip), next->value);
    }
    out_.call_to(out_.routines.find_block);
    out_.jmp(host::rax);
}

}  // namespace tracesim::x86
