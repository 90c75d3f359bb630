#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Writes one block's uses of PendingFlags, and follows what is known of them there.
class FlagCode {
public:
    explicit FlagCode(Emitter& emitter) : out_(emitter) {}

    /// The operands are whole registers of the host, or immediates of 32 bits.
    void note(FlagSource source, unsigned bytes, const asmjit::Operand& left,
              const asmjit::Operand& right = {});
    /// After a `note` that may have been jumped over.
    void forget();

    /// These two may call a function. They keep R8, and no other register that a call may change.
    void settle();
    /// Returns which of the host's conditions now stands for the guest's.
    host::CondCode test(Condition condition);

private:
    bool repeat_on_host(Condition condition);

    Emitter& out_;
    bool is_settled_ = false;
    std::optional<FlagSource> source_;
    unsigned bytes_ = 0;
};

}  // namespace tracesim::x86
