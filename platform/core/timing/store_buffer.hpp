#pragma once

#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <array>

namespace tracesim::x86 {

/// Remembers the newest store to each group of four bytes, and when a load can have its data. Of a
/// load it looks at the first and last bytes only.
class StoreBuffer {
public:
    explicit StoreBuffer(const TimingConfig& config)
        : shortest_(config.forwarding_latency.low),
          spread_(config.forwarding_latency.high - shortest_ + 1), random_(config.seed)
    {
    }

    /// When the stores that a load depends on are ready, or zero if there is none.
    struct Match {
        Ticks forwarding = 0;  ///< The store has all of the load's bytes.
        Ticks blocking = 0;    ///< It has only some.
    };

    [[gnu::always_inline]] void record(PhysicalAddress where, u32 size, Ticks ready)
    {
        const auto first = static_cast<u32>(where.value);
        const Entry entry{first, size, ready + draw_latency() * ticks_per_cycle};
        at(first) = entry;
        at(first + size - 1) = entry;
        for (u32 byte = first + granule; byte / granule < (first + size - 1) / granule;
             byte += granule) {
            at(byte) = entry;
        }
    }

    [[gnu::always_inline]] Match match(PhysicalAddress where, u32 size)
    {
        const auto first = static_cast<u32>(where.value);
        const u32 last = first + size - 1;
        const Entry& head = at(first);
        const Entry& tail = at(last);
        const Ticks first_ready = head.ready & head.mask_of(first);
        return {.forwarding = first_ready & head.mask_of(last),
                .blocking = std::max(first_ready & ~head.mask_of(last),
                                     tail.ready & tail.mask_of(last) & ~tail.mask_of(first))};
    }

private:
    friend class HitCode;

    static constexpr u32 granule = 4;
    static constexpr u32 slots = 512;

    struct Entry {
        u32 address = 0;
        u32 size = 0;
        Ticks ready = 0;

        /// All ones if it has that byte. The host would often mispredict a branch on that.
        u64 mask_of(u32 byte) const { return 0 - u64{byte - address < size}; }
    };

    Entry& at(u32 address)
    {
        return entries_[(address ^ address / (page_size / granule)) / granule % slots];
    }

    // A linear congruential generator with Knuth's constants, since every store draws.
    static constexpr u64 multiplier = 6'364'136'223'846'793'005;
    static constexpr u64 increment = 1'442'695'040'888'963'407;

    u64 draw_latency()
    {
        random_ = random_ * multiplier + increment;
        return shortest_ + ((random_ >> 32) * spread_ >> 32);
    }

    u64 shortest_;
    u64 spread_;
    u64 random_;
    std::array<Entry, slots> entries_{};
};

}  // namespace tracesim::x86
