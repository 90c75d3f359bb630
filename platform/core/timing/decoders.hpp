#pragma once

// The predecoder and the decoders follow Abel and Reineke's description of them (uiCA, ICS 2022).

#include "platform/core/instruction/instruction.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <limits>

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
        if (const Situation situation = situation_of(decoders, config); situation != situation_)
            [[unlikely]] {
            situation_ = situation;
            learn(decoders, config);
        }
        const Ticks start = decoders.decoded;
        for (unsigned n = 0; n < longest; ++n) {
            times[n] = start + delays_[n] * ticks_per_cycle;
        }
        decoders.decoded = start + delays_.back() * ticks_per_cycle;
        set_lag(decoders, lag_);
        decoders.chunk = (address_.value + last_end_) >> config.fetch_bits;
        decoders.last_instruction = address_ + last_start_;
        decoders.marks = marks_;
        decoders.free = free_;
        decoders.window_micro_ops += micro_ops_;
    }

    /// Undoes `decode`, as far as decoding them again can tell.
    void rewind(Decoders& decoders, const TimingConfig& config) const;

private:
    /// All of the Decoders that decoding it depends on.
    struct Situation {
        enum class Chunk : u8 { its_first, another, none };

        /// The cycles from `marked` to a cycle after `decoded`, which it never passes.
        u8 lag = std::numeric_limits<u8>::max();
        Chunk chunk = Chunk::none;
        u8 marks = 0;
        u8 free = 0;
        bool repeats = false;  ///< Its first instruction is the last that they took.

        bool operator==(const Situation&) const = default;
    };

    u64 first_chunk(const TimingConfig& config) const
    {
        return last_byte_of_first().value >> config.fetch_bits;
    }

    Situation situation_of(const Decoders& decoders, const TimingConfig& config) const
    {
        using enum Situation::Chunk;
        return {.lag = lag_of(decoders),
                .chunk = decoders.chunk == first_chunk(config) ? its_first
                         : decoders.chunk == Decoders::none    ? none
                                                               : another,
                .marks = static_cast<u8>(decoders.marks),
                .free = static_cast<u8>(decoders.free),
                .repeats = decoders.last_instruction == address_};
    }

    static u8 lag_of(const Decoders& decoders)
    {
        return static_cast<u8>((decoders.decoded + ticks_per_cycle - decoders.marked) /
                               ticks_per_cycle);
    }

    static void set_lag(Decoders& decoders, u8 lag)
    {
        decoders.marked = decoders.decoded + ticks_per_cycle - lag * ticks_per_cycle;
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

    // What came of the last situation. The delays are in cycles from `Decoders::decoded`.
    Situation situation_;
    std::array<u16, longest> delays_{};
    u8 lag_ = 0;
    u8 marks_ = 0;
    u8 free_ = 0;
    u8 micro_ops_ = 0;
};

}  // namespace tracesim::x86
