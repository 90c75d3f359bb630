#include "platform/core/translate/exit_code.hpp"

namespace tracesim::x86 {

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

void ExitCode::jump_if_in_doubt(u32 effects, const std::function<void()>& write_check) const
{
    const TranslationContext& context = out_.context;
    const bool is_timed = !context.timing.flat;
    const u32 from_timing = is_timed ? timed_effects_of(effects) : 0;
    const bool is_watched = ((effects | from_timing) & context.watched.effects) != 0;
    if (!is_timed && !is_watched) {
        return;
    }
    const asmjit::Label check = out_.out_of_line(write_check);
    if (is_timed) {
        out_.cmp(pinned::last_retire, out_.at(context.run.limit));
        out_.jae(check);
    }
    if (is_watched) {
        if (from_timing != 0) {
            out_.mov(host::eax, out_.at(context.cpu.effects.bits));
            out_.test(out_.at(context.run.watched_effects), host::eax);
        } else {
            out_.test(out_.at(context.run.watched_effects), effects);
        }
        out_.jnz(check);
    }
}

void ExitCode::check_bounds(u32 effects, bool is_stored) const
{
    const asmjit::Label within = out_.newLabel();
    jump_if_in_doubt(effects, [*this, effects, is_stored, within] {
        if (!is_stored) {
            out_.mov(out_.at(out_.context.cpu.effects.bits), effects);
        }
        out_.mov(host::rsi, &instruction_);
        out_.lea(host::rdx, cursor_at(position_ + 1));
        out_.call_to(out_.routines.check);
        out_.jmp(within);
    });
    out_.bind(within);
}

void ExitCode::follow_branch(u32 effects, std::optional<LinearAddress> target) const
{
    const TranslationContext& context = out_.context;
    const asmjit::Label counted = out_.newLabel();
    jump_if_in_doubt(effects, [*this, effects, target, counted] {
        const Cpu& cpu = out_.context.cpu;
        if (out_.context.timing.flat) {
            out_.mov(out_.at(cpu.effects.bits), effects);
        } else if ((effects & Effects::not_taken) != 0) {
            out_.or_(out_.at(cpu.effects.bits), u32{Effects::not_taken});
        }
        if (target) {
            out_.store_constant(out_.at(cpu.registers.rip), target->value);
        }
        out_.mov(host::rsi, &instruction_);
        out_.lea(host::rdx, cursor_at(position_ + 1));
        out_.mov(host::rcx, instruction_.address.value);
        out_.mov(host::r8d, instruction_.length);
        out_.mov(host::r9d, static_cast<u8>(instruction_.branch));
        out_.call_to(out_.routines.check_branch);
        out_.jmp(counted);
    });
    const bool taken = (effects & Effects::not_taken) == 0;
    (model::branch_events(instruction_.branch, taken, false) & context.watched.events)
        .for_each([&](model::Event event) { out_.inc(out_.at(context.tally.count(event))); });
    out_.bind(counted);
    chain(target);
}

// Within a page the mapping cannot differ, so the jump can be linked to its target for good.
void ExitCode::chain(std::optional<LinearAddress> next) const
{
    const LinearAddress& rip = out_.context.cpu.registers.rip;
    if (next && next->page() == instruction_.address.page()) {
        out_.long_().jmp(out_.out_of_line([&out = out_, &rip, next, jump = out_.here()] {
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
