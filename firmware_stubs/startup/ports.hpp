#pragma once

#include "firmware_stubs/hardware.hpp"

namespace tracesim::firmware {

using Port = std::uint16_t;

inline u8 read_port(Port port)
{
    u8 value = 0;
    asm volatile("in %1, %0" : "=a"(value) : "d"(port));
    return value;
}

template <class Value>
void write_port(Port port, Value value)
{
    asm volatile("out %0, %1" : : "a"(value), "d"(port));
}

}  // namespace tracesim::firmware
