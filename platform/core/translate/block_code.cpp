#include "platform/core/translate/block_code.hpp"

#include "platform/core/decode/decoder.hpp"
#include "platform/core/translate/operation_code.hpp"
#include "platform/core/translate/tally_code.hpp"
#include "platform/core/translate/timing_code.hpp"

namespace tracesim::x86 {

namespace {

/// Predicts from the operands which accesses a handler will add to the effects. It may be wrong.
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
    BlockCode(Emitter& emitter, const Block& block, std::deque<Stretch>& stretches)
        : out_(emitter), context_(emitter.context), block_(block), stretches_(stretches),
          flags_(emitter), is_timed_(!context_.timing.flat)
    {
    }

    void write()
    {
        const std::vector<Decoded> all = describe_all();
        // With timing, or while accesses are watched, there are more places at which a run can end.
        const std::vector<bool> unseen = is_timed_ || context_.watched.effects != 0
                                             ? std::vector<bool>(all.size())
                                             : FlagCode::find_unseen(all);
        position_ = -static_cast<Position>(all.size());
        write_entry();
        for (std::size_t n = 0; n < all.size() && !has_left_; ++n, ++position_) {
            flags_.set_unseen(unseen[n]);
            write_instruction(block_.first[n], all[n]);
        }
    }

private:
    std::vector<Decoded> describe_all() const
    {
        std::vector<Decoded> all;
        const Instruction* next = block_.first;
        do {
            const std::byte* const bytes = block_.bytes + (next->address - block_.first->address);
            describe({bytes, next->length}, context_.cpu.mode,
                     all.emplace_back(Decoded{.instruction = *next}));
        } while ((next++->effects & Effects::ends_block) == 0);
        return all;
    }

    void write_entry()
    {
        const asmjit::Label interpret_block = ExitCode(out_, *block_.first, position_).side_exit();
        out_.add(pinned::cursor, -position_ * sizeof(Ticks));
        TallyCode::add_block(out_, block_, interpret_block);
        out_.cmp(pinned::cursor, out_.at(context_.run.last_cursor));
        out_.ja(interpret_block);
    }

    void write_instruction(const Instruction& instruction, const Decoded& decoded)
    {
        // Only the Accountant knows the aftermath of an instruction that is ordered.
        if ((instruction.effects & Effects::executed) == 0 ||
            (context_.sums_waits() && instruction.cost.ordering != Ordering::none)) {
            interpret_last(instruction);
            return;
        }
        ExitCode exits(out_, instruction, position_);
        MemoryCode memory(out_, instruction, exits);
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

    /// If its effects are not those expected, the interpreter has the rest of the block.
    void interpret(const Instruction& instruction, const Decoded& decoded)
    {
        if (may_use_flags(decoded)) {
            flags_.materialise();
        }
        const u32 expected = instruction.effects | likely_accesses(decoded);
        call_handler(instruction, expected);
        out_.jnz(ExitCode(out_, (&instruction)[1], position_ + 1).side_exit());
        time(instruction, expected);
        ExitCode(out_, instruction, position_).check_bounds(expected, true);
    }

    /// The engine times it too, and the interpreter has any rest of the block.
    void interpret_last(const Instruction& instruction)
    {
        flags_.materialise();
        call_handler(instruction, ~u32{0});
        has_left_ = true;
        if (position_ == -1) {
            ExitCode(out_, instruction, position_).chain(std::nullopt);
        } else {
            out_.jmp(ExitCode(out_, (&instruction)[1], position_ + 1).side_exit());
        }
    }

    void call_handler(const Instruction& instruction, u32 expected)
    {
        out_.mov(host::rsi, &instruction);
        out_.lea(host::rdx, cursor_at(position_));
        out_.mov(host::ecx, expected);
        out_.call_to(out_.routines.interpret);
    }

    /// Returns whether it did. The timing model adds to the effects, and a check stores any others.
    bool store_effects(u32 effects)
    {
        const bool is_stored = is_timed_ && timed_effects_of(effects) != 0;
        if (is_stored) {
            out_.mov(out_.at(context_.cpu.effects.bits), effects);
        }
        return is_stored;
    }

    void deliver(const Instruction& instruction)
    {
        Stretch*& stretch = stretch_.at(out_.clock);
        if (stretch == nullptr || &instruction == stretch->end()) {
            stretch = &stretches_.emplace_back(instruction);
            write_delivery(out_, *stretch);
        } else {
            write_wait_for_delivery(out_, static_cast<unsigned>(&instruction - stretch->begin()));
        }
    }

    /// Emits `write` for each pipeline that times the instruction.
    static void on_each_clock(Emitter& out, const Instruction& instruction, Position position,
                              u32 effects, const std::function<void()>& write)
    {
        if (!out.context.timing.flat) {
            write_for_baseline(out, instruction, position, effects, write);
            write();
        }
    }

    void time(const Instruction& instruction, u32 effects)
    {
        on_each_clock(out_, instruction, position_, effects, [&] {
            deliver(instruction);
            write_timing(out_, instruction, position_, effects);
            if ((effects & Effects::branched) != 0) {
                write_branch_timing(out_, instruction);
            }
        });
    }

    /// Times an instruction whose operation has been emitted, and checks it against the horizon.
    void finish(const Instruction& instruction, u32 effects)
    {
        const ExitCode exits(out_, instruction, position_);
        const bool is_stored = store_effects(effects);
        time(instruction, effects);
        if ((effects & Effects::branched) != 0) {
            const bool is_direct = instruction.branch == model::BranchKind::direct_jump ||
                                   instruction.branch == model::BranchKind::direct_call;
            exits.follow_branch(effects, is_direct
                                             ? std::optional(LinearAddress{instruction.immediate})
                                             : std::nullopt);
            return;
        }
        exits.check_bounds(effects, is_stored);
        if ((effects & Effects::ends_block) != 0) {
            exits.chain(instruction.next_address());
        }
    }

    /// The direction that the simulated predictor expects is the one in line.
    void write_conditional_jump(const Instruction& jump, Condition condition)
    {
        store_effects(jump.effects);
        on_each_clock(out_, jump, position_, jump.effects, [&] { deliver(jump); });
        const auto write_path = [&out = out_, &jump, position = position_](bool taken) {
            on_each_clock(out, jump, position, 0, [&] { write_jump_timing(out, jump, taken); });
            ExitCode(out, jump, position)
                .follow_branch(jump.effects | (taken ? 0 : u32{Effects::not_taken}),
                               taken ? LinearAddress{jump.immediate} : jump.next_address());
        };
        const bool mostly_taken =
            is_timed_ ? context_.pipeline.model().predictor().is_mostly_taken(jump.address)
                      : jump.immediate < jump.address.value;
        const host::CondCode taken = flags_.test(condition);
        out_.j(mostly_taken ? host::negateCond(taken) : taken,
               out_.out_of_line([=] { write_path(!mostly_taken); }));
        write_path(mostly_taken);
    }

    Emitter& out_;
    const TranslationContext& context_;
    const Block& block_;
    std::deque<Stretch>& stretches_;
    std::array<Stretch*, clock_count> stretch_{};
    FlagCode flags_;
    bool is_timed_;
    bool has_left_ = false;  ///< No code would reach the rest of the block.
    Position position_ = 0;
};

}  // namespace

void write_block(Emitter& emitter, const Block& block, std::deque<Stretch>& stretches)
{
    BlockCode(emitter, block, stretches).write();
}

}  // namespace tracesim::x86
