#include "firmware_stubs/startup/image.hpp"

// From entry.S.
extern "C" const char msr_probe[];
extern "C" const char msr_probe_failed[];

namespace tracesim::firmware {

/// The start of what entry.S and the processor push.
struct ExceptionFrame {
    u64 vector;
    u64 error_code;
    const char* rip;
};

namespace {

constexpr u64 nmi = 2;
constexpr u64 general_protection = 13;

void (*pmi_handler)(void*) = nullptr;
void* pmi_context = nullptr;
u64 pmis = 0;

}  // namespace

void on_pmi(void (*handler)(void*), void* context)
{
    pmi_context = context;
    pmi_handler = handler;
}

u64 pmi_count()
{
    return pmis;
}

extern "C" void handle_exception(ExceptionFrame& frame)
{
    if (frame.vector == nmi && pmi_handler != nullptr) {
        ++pmis;
        pmi_handler(pmi_context);
    } else if (frame.vector == general_protection && frame.rip == msr_probe) {
        frame.rip = msr_probe_failed;
    } else {
        print_line("unexpected exception ", frame.vector, " at ",
                   Hex{reinterpret_cast<u64>(frame.rip)}, ", error code ", Hex{frame.error_code});
        exit_image(1);
    }
}

}  // namespace tracesim::firmware
