#pragma once

#include "platform/core/instruction/decoded.hpp"
#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits one block's uses of PendingFlags, and tracks what is known about them at each point.
class FlagCode {
public:
    explicit FlagCode(Emitter& emitter) : out_(emitter) {}

    /// Emits Routines::materialise_flags and repeat_flags.
    static void write_routines(Emitter& emitter, Routines& routines);

    /// Returns for each instruction of a block whether another replaces all the flags before
    /// anything can see them. It assumes that an instruction without an access never leaves the
    /// block.
    static std::vector<bool> find_unseen(std::span<const Decoded> block);
    /// While this is set, the flags that an instruction writes are not recorded.
    void set_unseen(bool are_unseen) { are_unseen_ = are_unseen; }
    bool are_unseen() const { return are_unseen_; }

    /// The operands are whole registers of the host, or immediates of 32 bits.
    void record(FlagSource source, unsigned bytes, const asmjit::Operand& left,
                const asmjit::Operand& right = {});
    /// The host's flags become the guest's. It clobbers RAX.
    void record_from_host();
    /// Call this after a `record` that the code may jump over.
    void invalidate();

    /// The code of these two may call a function. It clobbers every caller-saved register but R8.
    void materialise();
    /// Returns which of the host's conditions now stands for the guest's.
    host::CondCode test(Condition condition);

private:
    Emitter& out_;
    bool are_unseen_ = false;
    bool is_materialised_ = false;
    std::optional<FlagSource> source_;
    unsigned bytes_ = 0;
};

}  // namespace tracesim::x86
