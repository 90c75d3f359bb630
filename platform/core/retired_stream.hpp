#pragma once

// The two ends of a retirement trace: hearing all that decides the core's timing, and feeding the
// same to a core that has no memory to run from.

#include "platform/core/state/fault.hpp"

namespace tracesim::x86 {

struct Cpu;
struct Instruction;

/// Hears nothing of assists, or of the time that tracing drivers take.
class StreamWatcher {
public:
    virtual ~StreamWatcher() = default;

    /// The instruction, or one part of a REP, has been executed and is about to be timed.
    virtual void executed(const Instruction& instruction, Cpu& cpu) = 0;
    /// By the instruction that is being executed.
    virtual void flushed(PhysicalAddress address) = 0;

    /// As the members of Core. `cr3` holds until the kernel is entered again.
    virtual void entered_kernel(const Fault& cause) = 0;
    virtual void returned_to_user(LinearAddress target, bool by_iret, u64 cr3) = 0;
    virtual void spent(Cycles cycles) = 0;
};

/// Stands in for fetching and decoding.
class InstructionSupplier {
public:
    virtual ~InstructionSupplier() = default;

    /// What runs next, as a block of its own.
    virtual const Instruction* next() = 0;
};

}  // namespace tracesim::x86
