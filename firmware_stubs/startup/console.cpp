#include "firmware_stubs/startup/console.hpp"

#include "firmware_stubs/startup/ports.hpp"

namespace tracesim::firmware {
namespace {

constexpr Port data = 0x3f8;
constexpr Port interrupt_enable = data + 1;
constexpr Port line_control = data + 3;
constexpr Port line_status = data + 5;
constexpr u8 eight_bits_no_parity = 0x03;
constexpr u8 transmitter_has_room = 0x20;

void put(char letter)
{
    while ((read_port(line_status) & transmitter_has_room) == 0) {
    }
    write_port(data, letter);
}

void put_digits(u64 number, u64 base)
{
    if (number >= base) {
        put_digits(number / base, base);
    }
    put("0123456789abcdef"[number % base]);
}

}  // namespace

void open_console()
{
    write_port(line_control, eight_bits_no_parity);
    write_port(interrupt_enable, u8{0});
}

void print(const char* text)
{
    for (; *text != '\0'; ++text) {
        put(*text);
    }
}

void print(u64 number)
{
    put_digits(number, 10);
}

void print(Hex number)
{
    print("0x");
    put_digits(number.value, 16);
}

}  // namespace tracesim::firmware
