#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits one block's uses of PendingFlags, and tracks what is known about them at each point.
class FlagCode {
public:
    explicit FlagCode(Emitter& emitter) : out_(emitter) {}

    /// Emits Routines::materialise_flags and repeat_flags.
    static void write_routines(Emitter& emitter, Routines& routines);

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
    bool is_materialised_ = false;
    std::optional<FlagSource> source_;
    unsigned bytes_ = 0;
};

}  // namespace tracesim::x86
