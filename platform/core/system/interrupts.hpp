#pragma once

#include "platform/core/state/cpu.hpp"

namespace tracesim::x86 {

/// An exception, a software interrupt, or with `is_external` an NMI or a device's interrupt.
struct Interruption {
    Fault cause;
    bool is_external = false;
};

/// Goes through the IDT to the handler. If that faults, it goes to the handler of that fault or of
/// the double fault. Returns what it delivered in the end, or nothing for a triple fault.
///
/// Only the gates of long mode are known, so outside it everything ends in a triple fault.
std::optional<Interruption> enter_handler(Cpu& cpu, Interruption event);

}  // namespace tracesim::x86
