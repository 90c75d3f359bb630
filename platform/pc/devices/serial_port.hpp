#pragma once

#include "platform/pc/devices/device.hpp"

#include <functional>
#include <utility>

namespace tracesim::pc {

/// A 16550A that sends at once. It receives only what it sends itself, in loopback.
class SerialPort final : public Device {
public:
    sc_core::sc_out<bool> interrupt{"interrupt"};

    SerialPort(const sc_core::sc_module_name& name, std::function<void(char)> line)
        : Device(name), line_(std::move(line))
    {
    }

    std::span<std::byte> state() override { return bytes_of(state_); }
    void update() override
    {
        interrupt.write(cause() != no_cause && (state_.modem_control & out2) != 0);
    }

private:
    enum Register : u8 {
        data,
        interrupt_enable,
        identification,  ///< FIFO control, when written.
        line_control,
        modem_control,
        line_status,
        modem_status,
        scratch,
    };

    static constexpr u8 on_receive = 0x01, on_empty = 0x02, enables = 0x0f;
    static constexpr u8 no_cause = 0x01, empty_cause = 0x02, receive_cause = 0x04, has_fifos = 0xc0;
    static constexpr u8 fifo_enable = 0x01;
    static constexpr u8 divisor_access = 0x80;
    static constexpr u8 dtr = 0x01, rts = 0x02, out1 = 0x04, out2 = 0x08, loopback = 0x10;
    static constexpr u8 data_ready = 0x01, transmitter_empty = 0x60;
    static constexpr u8 cts = 0x10, dsr = 0x20, ring = 0x40, carrier = 0x80;

    struct State {
        std::array<u8, 2> divisor{1, 0};
        u8 enabled = 0;
        u8 line_control = 0;
        u8 modem_control = 0;
        u8 scratch = 0;
        u8 received = 0;
        bool has_received = false;
        bool became_empty = false;
        bool uses_fifos = false;
    };

    u8 cause() const
    {
        if (state_.has_received && (state_.enabled & on_receive) != 0) {
            return receive_cause;
        }
        return state_.became_empty && (state_.enabled & on_empty) != 0 ? empty_cause : no_cause;
    }

    bool is_divisor(u64 offset) const
    {
        return offset <= interrupt_enable && (state_.line_control & divisor_access) != 0;
    }

    u8 modem_lines() const
    {
        const auto follows = [&](u8 output, u8 input) {
            return (state_.modem_control & output) != 0 ? input : u8{0};
        };
        return (state_.modem_control & loopback) == 0
                   ? cts | dsr | carrier
                   : follows(rts, cts) | follows(dtr, dsr) | follows(out1, ring) |
                         follows(out2, carrier);
    }

    u64 read(u64 offset, unsigned /*size*/) override
    {
        if (is_divisor(offset)) {
            return state_.divisor[offset];
        }
        switch (offset) {
        case data:
            state_.has_received = false;
            return state_.received;
        case interrupt_enable:
            return state_.enabled;
        case identification: {
            const u8 told = cause();
            state_.became_empty &= told != empty_cause;
            return told | (state_.uses_fifos ? has_fifos : 0);
        }
        case line_control:
            return state_.line_control;
        case modem_control:
            return state_.modem_control;
        case line_status:
            return transmitter_empty | (state_.has_received ? data_ready : 0);
        case modem_status:
            return modem_lines();
        default:
            return state_.scratch;
        }
    }

    void write(u64 offset, unsigned /*size*/, u64 value) override
    {
        const auto byte = static_cast<u8>(value);
        if (is_divisor(offset)) {
            state_.divisor[offset] = byte;
        } else if (offset == data) {
            send(byte);
        } else if (offset == interrupt_enable) {
            state_.became_empty |= (byte & ~state_.enabled & on_empty) != 0;
            state_.enabled = byte & enables;
        } else if (offset == identification) {
            state_.uses_fifos = (byte & fifo_enable) != 0;
        } else if (offset == line_control) {
            state_.line_control = byte;
        } else if (offset == modem_control) {
            state_.modem_control = byte;
        } else if (offset == scratch) {
            state_.scratch = byte;
        }
    }

    void send(u8 byte)
    {
        state_.became_empty = true;
        if ((state_.modem_control & loopback) != 0) {
            state_.received = byte;
            state_.has_received = true;
        } else {
            line_(static_cast<char>(byte));
        }
    }

    std::function<void(char)> line_;
    State state_;
};

}  // namespace tracesim::pc
