#pragma once

// All that the start-up code gives a bare-metal image.

#include "firmware_stubs/hardware.hpp"
#include "firmware_stubs/startup/console.hpp"

namespace tracesim::firmware {

/// The image's own code. It runs in ring 0 with interrupts off, and returns the exit status.
int image_main();

/// For the reference drivers. The x2APIC's MSRs work on a part with only an xAPIC too.
Hardware& hardware();

[[noreturn]] void exit_image(int status);

/// Calls the function in ring 3, so that the units' ring filters can tell it from the drivers.
extern "C" void run_in_user_mode(void (*function)(u64), u64 argument);

/// Has every NMI call `handler`, on a stack of its own. The drivers ask for PMIs as NMIs.
void on_pmi(void (*handler)(void*), void* context);

/// The same for a lambda, which must outlive the PMIs.
template <class Handler>
void on_pmi(Handler& handler)
{
    on_pmi([](void* context) { (*static_cast<Handler*>(context))(); }, &handler);
}

/// How many there have been.
u64 pmi_count();

}  // namespace tracesim::firmware
