#pragma once

// Printing on COM1, which is the simulator's standard output.

#include "firmware_stubs/hardware.hpp"

namespace tracesim::firmware {

struct Hex {
    u64 value = 0;
};

void open_console();

void print(const char* text);
void print(u64 number);
void print(Hex number);

template <class... Parts>
void print_line(const Parts&... parts)
{
    (print(parts), ..., print("\n"));
}

}  // namespace tracesim::firmware
