#pragma once

// The predecoder and the decoders follow Abel and Reineke's description of them (uiCA, ICS 2022).

#include "platform/core/instruction/instruction.hpp"
#include "platform/core/timing/timing_config.hpp"

namespace tracesim::x86 {

/// How far the predecoder and the decoders have got.
struct Decoders {
    /// An instruction with more micro-ops comes from the microcode sequencer.
    static constexpr u64 most_micro_ops = 4;
    /// The queue between the predecoder and the decoders holds about this much work.
    static constexpr Ticks predecoder_lead = 5 * ticks_per_cycle;
    static constexpr u64 none = ~u64{0};

    /// What an instruction went through, for the Accountant.
    struct Path {
        bool missed_cache = false;
        bool was_decoded = false;
        bool had_first_decoder = false;
        Ticks predecoder_stall = 0;
    };

    /// Starts afresh at another address.
    void restart()
    {
        last_instruction = {none};
        chunk = none;
        marks = free = 0;
    }

    /// The predecoder stands still while its queue is full. Returns for how long.
    Ticks hold_predecoder()
    {
        const Ticks stall = std::max(marked + predecoder_lead, decoded) - predecoder_lead - marked;
        marked += stall;
        return stall;
    }

    /// Moves `decoded` on to the cycle in which the instruction leaves the decoders.
    void take(const Instruction& instruction, const TimingConfig& config, Path& path);

    Ticks marked = 0;   ///< The cycle in which the predecoder marks instructions of `chunk`.
    Ticks decoded = 0;  ///< The cycle of the decoders' present group.
    u64 chunk = none;
    LinearAddress last_instruction;
    u32 marks = 0;
    u32 free = 0;              ///< The places left in the group.
    u32 window_micro_ops = 0;  ///< Those made of the present window so far.

private:
    void predecode(const Instruction& instruction, const TimingConfig& config);
    bool assign_decoder(const Instruction& instruction, const TimingConfig& config);
};

/// A few instructions of a translated block that share their code window and their line. Translated
/// code has them decoded together, and mostly they find the Decoders as they did the last time.
class alignas(cache_line_size) Stretch {
public:
    static constexpr unsigned longest = 8;
    using Times = std::array<Ticks, longest>;

    explicit Stretch(const Instruction& first);

    const Instruction* begin() const { return first_; }
    const Instruction* end() const { return first_ + size_; }
    // These are copies, since the Instruction is rarely in the host's caches.
    u32 window() const { return window_; }
    u32 line() const { return line_; }
    LinearAddress last_byte_of_first() const { return address_ + first_end_; }

    /// Does what Decoders::take does for each instruction, and gives the time of each.
    [[gnu::always_inline]] void decode(Decoders& decoders, const TimingConfig& config, Times& times)
    {
        if (const u32 situation = situation_of(decoders, config); situation != situation_)
            [[unlikely]] {
            situation_ = situation;
            learn(decoders, config);
        }
        const Ticks start = decoders.decoded;
        for (unsigned n = 0; n < longest; ++n) {
            times[n] = start + delays_[n] * ticks_per_cycle;
        }
        decoders.decoded = start + delays_.back() * ticks_per_cycle;
        decoders.marked = start + marked_ * ticks_per_cycle;
        decoders.chunk = (address_.value + last_end_) >> config.fetch_bits;
        decoders.last_instruction = address_ + last_start_;
        decoders.marks = marks_;
        decoders.free = free_;
        decoders.window_micro_ops += micro_ops_;
    }

    /// Undoes `decode`, as far as decoding them again can tell.
    void rewind(Decoders& decoders, const TimingConfig& config) const;

private:
    // A situation has all of the Decoders that decoding depends on. Its lowest bits are these, and
    // above them is how far the predecoder lags. That is at most a cycle ahead of `decoded`.
    enum : u32 { is_in_chunk = 1, has_restarted = 2, repeats = 4, lag_mask = 0xff00 };
    static constexpr int marks_shift = 16;
    static constexpr int free_shift = 24;

    u64 first_chunk(const TimingConfig& config) const
    {
        return last_byte_of_first().value >> config.fetch_bits;
    }

    u32 situation_of(const Decoders& decoders, const TimingConfig& config) const
    {
        return (decoders.chunk == first_chunk(config) ? u32{is_in_chunk} : 0) |
               (decoders.chunk == Decoders::none ? u32{has_restarted} : 0) |
               (decoders.last_instruction == address_ ? u32{repeats} : 0) |
               static_cast<u32>(decoders.decoded + ticks_per_cycle - decoders.marked) |
               decoders.marks << marks_shift | decoders.free << free_shift;
    }

    void learn(const Decoders& before, const TimingConfig& config);

    const Instruction* first_;
    LinearAddress address_;
    u32 window_;
    u32 line_;
    u8 size_ = 0;
    // Offsets from `address_`.
    u8 first_end_;
    u8 last_start_ = 0;
    u8 last_end_ = 0;

    // What came of the last situation. The times are in cycles from `Decoders::decoded`.
    u32 situation_ = ~u32{0};
    std::array<u16, longest> delays_{};
    std::int16_t marked_ = 0;
    u8 marks_ = 0;
    u8 free_ = 0;
    u8 micro_ops_ = 0;
};

}  // namespace tracesim::x86
