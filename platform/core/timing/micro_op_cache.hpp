#pragma once

#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace tracesim::x86 {

/// Knows which code windows have their micro-ops cached. A window takes up to three ways of its
/// set. The ways are replaced in turn, so a hit changes nothing.
class MicroOpCache {
public:
    static constexpr u32 ways = 8;
    static constexpr u32 micro_ops_in_a_way = 6;
    static constexpr u32 most_ways_of_a_window = 3;
    static constexpr u32 no_window = ~u32{0};

    /// With `by_line`, a window stays out while the other half of its line overflows.
    MicroOpCache(u64 micro_ops, bool by_line)
        : by_line_(by_line), set_count_(micro_ops / micro_ops_in_a_way / ways),
          sets_(std::max<u64>(set_count_, 1))
    {
        hints_.fill(no_window);
        overflowing_.fill(no_window);
    }

    /// While this equals the window, the cache holds the window.
    const u32& hint(u32 window) const { return hints_[window % hints_.size()]; }

    bool holds(u32 window)
    {
        const bool is_held = set_of(window).holds(window);
        if (is_held) {
            hints_[window % hints_.size()] = window;
        }
        return is_held;
    }

    /// The decoders have made so many micro-ops of the window.
    [[gnu::always_inline]] void fill(u32 window, u32 micro_ops)
    {
        const u32 other_half = window ^ 1;
        const bool overflows = micro_ops > most_ways_of_a_window * micro_ops_in_a_way;
        overflowing_[window % overflowing_.size()] = overflows && by_line_ ? window : no_window;
        Set& set = set_of(window);
        if (overflows) [[unlikely]] {
            evict(window);
            evict(by_line_ ? other_half : window);
        } else if (set_count_ != 0 && micro_ops != 0 && !set.holds(window) &&
                   overflowing_[other_half % overflowing_.size()] != other_half) {
            replace(set.next_way(), window);
            hints_[window % hints_.size()] = window;
            for (u32 held = micro_ops_in_a_way; held < micro_ops; held += micro_ops_in_a_way) {
                replace(set.next_way(), no_window);
            }
        }
    }

private:
    /// Only the first way of a window names it, since that is replaced before its others.
    struct Set {
        Set() { windows.fill(no_window); }

        /// It has no branch, so that the compiler compares the ways all at once.
        bool holds(u32 window) const
        {
            u32 matches = 0;
            for (const u32 held : windows) {
                matches |= held == window ? ~0U : 0;
            }
            return matches != 0;
        }

        u32& next_way() { return windows[replacements++ % ways]; }

        std::array<u32, ways> windows{};
        u32 replacements = 0;
    };

    Set& set_of(u32 window) { return sets_[set_index(window, std::max<u64>(set_count_, 1))]; }

    void replace(u32& way, u32 window)
    {
        u32& old_hint = hints_[way % hints_.size()];
        old_hint |= old_hint == way ? no_window : 0;
        way = window;
    }

    [[gnu::noinline]] void evict(u32 window)
    {
        for (u32& way : set_of(window).windows) {
            if (way == window) {
                replace(way, no_window);
            }
        }
    }

    bool by_line_;
    u64 set_count_;
    std::vector<Set> sets_;
    std::array<u32, 4096> hints_{};
    std::array<u32, 256> overflowing_{};
};

}  // namespace tracesim::x86
