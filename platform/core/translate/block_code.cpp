#include "platform/core/translate/block_code.hpp"

#include "platform/core/decode/decoder.hpp"
#include "platform/core/translate/operation_code.hpp"
#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

/// What its operands say that a handler will add to the effects. It may be wrong.
u32 likely_accesses(const Decoded& decoded)
{
    u32 effects = 0;
    for (unsigned n = 0; n < decoded.zydis.operand_count; ++n) {
        if (decoded.is_memory(n)) {
            const ZydisOperandActions actions = decoded.operands[n].actions;
            effects |= (actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 ? u32{Effects::loaded} : 0;
            effects |= (actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? u32{Effects::stored} : 0;
        }
    }
    return effects;
}

bool may_use_flags(const Decoded& decoded)
{
    return std::any_of(decoded.operands.begin(),
                       decoded.operands.begin() + decoded.zydis.operand_count,
                       [](const ZydisDecodedOperand& operand) {
                           return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                  ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_FLAGS;
                       });
}

/// Jcc, and not LOOP or JRCXZ.
bool is_jump_on_flags(const Decoded& decoded)
{
    const unsigned row = decoded.zydis.opcode & 0xf0U;
    return decoded.zydis.meta.category == ZYDIS_CATEGORY_COND_BR && (row == 0x70 || row == 0x80);
}

class BlockCode {
public:
    BlockCode(Emitter& emitter, const Block& block)
        : out_(emitter), machine_(emitter.machine), block_(block), flags_(emitter)
    {
    }

    void write()
    {
        while ((block_.first[length_++].effects & Effects::ends_block) == 0) {
        }
        write_entry();
        for (; position_ < length_; ++position_) {
            write_instruction(block_.first[position_]);
        }
    }

private:
    /// The shortcut that led here may be another address's, or stale.
    void write_entry()
    {
        const BlockCache::Shortcut& shortcut = machine_.blocks.shortcut_for(block_.first->address);
        const asmjit::Label leave = out_.aside([&out = out_] { out.ret(); });
        out_.mov(host::rax, out_.at(machine_.cpu.registers.rip));
        out_.cmp(host::rax, out_.at(shortcut.address));
        out_.jne(leave);
        out_.mov(host::rax, out_.at(machine_.run.context));
        out_.cmp(host::rax, out_.at(shortcut.context));
        out_.jne(leave);
        out_.lea(host::rax, cursor_at(length_));
        out_.cmp(host::rax, out_.at(&machine_.run.last_cursor, sizeof(u64)));
        out_.ja(MemoryCode(out_, *block_.first, 0).give_up());
    }

    void write_instruction(const Instruction& instruction)
    {
        if ((instruction.effects & Effects::executed) == 0) {
            interpret_last(instruction);
            return;
        }
        const std::byte* const bytes = block_.bytes + (instruction.address - block_.first->address);
        Decoded decoded{.instruction = instruction};
        describe({bytes, instruction.length}, machine_.cpu.mode, decoded);
        MemoryCode memory(out_, instruction, position_);
        if (is_jump_on_flags(decoded)) {
            write_conditional_jump(instruction, condition_of(decoded));
        } else if (OperationCode(out_, flags_, memory, decoded).write()) {
            finish(instruction, instruction.effects | memory.effects());
        } else if ((instruction.effects & (Effects::ends_block | Effects::attention)) != 0) {
            interpret_last(instruction);
        } else {
            interpret(instruction, decoded);
        }
    }

    void interpret(const Instruction& instruction, const Decoded& decoded)
    {
        if (may_use_flags(decoded)) {
            flags_.settle();
        }
        const u32 expected = instruction.effects | likely_accesses(decoded);
        const asmjit::Label retired = out_.newLabel();
        call_handler(instruction, expected);
        out_.jnz(retired);
        TimingCode(out_, instruction, position_, expected).write();
        check_bounds(instruction, expected, true);
        out_.bind(retired);
    }

    void interpret_last(const Instruction& instruction)
    {
        flags_.settle();
        call_handler(instruction, ~u32{0});
        go_on(std::nullopt);
    }

    void call_handler(const Instruction& instruction, u32 expected)
    {
        out_.mov(host::rsi, &instruction);
        out_.lea(host::rdx, cursor_at(position_));
        out_.mov(host::ecx, expected);
        out_.call_to(out_.routines.interpret);
    }

    /// For an instruction that has been executed.
    void finish(const Instruction& instruction, u32 effects)
    {
        // The timing model adds to the effects of these. Others' are noted only when looked at.
        const u32 timed = machine_.timing.flat ? 0 : accesses;
        const bool is_noted = (effects & (timed | Effects::ends_block)) != 0;
        if (is_noted) {
            out_.mov(out_.at(machine_.cpu.effects.bits), effects);
        }
        TimingCode timing(out_, instruction, position_, effects);
        timing.write();
        if ((effects & Effects::branched) != 0) {
            const bool is_direct = instruction.branch == model::BranchKind::direct_jump ||
                                   instruction.branch == model::BranchKind::direct_call;
            timing.write_outcome(true);
            leave_by(instruction, is_direct ? std::optional(LinearAddress{instruction.immediate})
                                            : std::nullopt);
            return;
        }
        check_bounds(instruction, effects, is_noted);
        if ((effects & Effects::ends_block) != 0) {
            out_.put(out_.at(machine_.cpu.registers.rip), instruction.next_address().value);
            go_on(instruction.next_address());
        }
    }

    void write_conditional_jump(const Instruction& jump, Condition condition)
    {
        const host::Mem bits = out_.at(machine_.cpu.effects.bits);
        out_.mov(bits, jump.effects);
        TimingCode timing(out_, jump, position_, jump.effects);
        timing.write();
        const auto write_way = [&](bool taken, LinearAddress next) {
            out_.put(out_.at(machine_.cpu.registers.rip), next.value);
            timing.write_outcome(taken);
            leave_by(jump, next);
        };
        const asmjit::Label taken = out_.newLabel();
        out_.j(flags_.test(condition), taken);
        out_.or_(bits, u32{Effects::not_taken});
        write_way(false, jump.next_address());
        out_.bind(taken);
        write_way(true, {jump.immediate});
    }

    /// Its check is not put aside, since it runs each time while branches are counted or listed.
    void leave_by(const Instruction& branch, std::optional<LinearAddress> target)
    {
        const asmjit::Label check = out_.newLabel();
        out_.cmp(kept::now, out_.at(machine_.run.limits.branching));
        out_.short_().jae(check);
        go_on(target);
        out_.bind(check);
        out_.mov(host::rsi, &branch);
        out_.lea(host::rdx, cursor_at(position_ + 1));
        out_.mov(host::rcx, branch.address.value);
        out_.mov(host::r8d, branch.length);
        out_.mov(host::r9d, static_cast<u8>(branch.branch));
        out_.call_to(out_.routines.check_branch);
        go_on(target);
    }

    void check_bounds(const Instruction& instruction, u32 effects, bool is_noted)
    {
        if (machine_.timing.flat && (effects & (Effects::loaded | Effects::stored)) == 0) {
            return;
        }
        const TranslatedRun::Limits& limits = machine_.run.limits;
        const Ticks& limit = (effects & accesses) != 0 ? limits.accessing : limits.plain;
        const asmjit::Label within = out_.newLabel();
        out_.cmp(kept::now, out_.at(limit));
        out_.jae(out_.aside([&out = out_, &instruction, effects, is_noted, within,
                             cursor = cursor_at(position_ + 1)] {
            if (!is_noted) {
                out.mov(out.at(out.machine.cpu.effects.bits), effects);
            }
            out.mov(host::rsi, &instruction);
            out.lea(host::rdx, cursor);
            out.call_to(out.routines.check);
            out.jmp(within);
        }));
        out_.bind(within);
    }

    /// To the block at RIP, which may be known.
    void go_on(std::optional<LinearAddress> next)
    {
        const auto code_for = [&](LinearAddress address) {
            return out_.at(&machine_.blocks.shortcut_for(address).code, sizeof(HostCode));
        };
        out_.add(kept::cursor, (position_ + 1) * sizeof(Ticks));
        if (next) {
            out_.jmp(code_for(*next));
            return;
        }
        out_.mov(host::eax, out_.at(&machine_.cpu.registers.rip, sizeof(u32)));
        out_.mov(host::ecx, host::eax);
        out_.shr(host::ecx, BlockCache::shortcut_bits);
        out_.xor_(host::eax, host::ecx);
        out_.and_(host::eax, (1U << BlockCache::shortcut_bits) - 1);
        out_.imul(host::eax, host::eax, sizeof(BlockCache::Shortcut));
        host::Mem code = code_for({0});
        code.setIndex(host::rax);
        out_.jmp(code);
    }

    static host::Mem cursor_at(unsigned position)
    {
        return host::ptr(kept::cursor, static_cast<std::int32_t>(position * sizeof(Ticks)));
    }

    static constexpr u32 accesses = Effects::loaded | Effects::stored | Effects::new_line;

    Emitter& out_;
    const Machine& machine_;
    const Block& block_;
    FlagCode flags_;
    unsigned length_ = 0;
    unsigned position_ = 0;
};

}  // namespace

void write_block(Emitter& emitter, const Block& block)
{
    BlockCode(emitter, block).write();
}

}  // namespace tracesim::x86
