#pragma once

#include "platform/core/memory/huge_pages.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace tracesim::x86 {

/// A set-associative cache, or a TLB whose lines are pages, with LRU replacement.
class Cache {
public:
    explicit Cache(const CacheConfig& config)
        : ways_(config.ways), sets_(config.lines / config.ways), entries_(config.lines, empty)
    {
    }

    /// Returns whether the line hit. After a miss, the line is filled.
    bool access(u64 line)
    {
        u64* const set = &newest(line);
        u64 displaced = line;
        for (u64& way : std::span(set, ways_)) {
            std::swap(way, displaced);
            if (displaced == line) {
                return true;
            }
        }
        return false;
    }

    /// Makes the newest line of this one's set the next to be replaced, once the set is full.
    void demote(u64 line)
    {
        u64* const set = &newest(line);
        std::rotate(set, set + 1, std::find(set, set + ways_, empty));
    }

    u64 set_of(u64 line) const { return set_index(line, sets_); }

    /// Has the host fetch the line's set.
    void prefetch_on_host(u64 line) { __builtin_prefetch(&newest(line)); }

    bool holds(u64 line)
    {
        const u64* const set = &newest(line);
        return std::find(set, set + ways_, line) != set + ways_;
    }

    /// Returns whether the line was there.
    bool evict(u64 line)
    {
        u64* const set = &newest(line);
        u64* const end = std::remove(set, set + ways_, line);
        std::fill(end, set + ways_, empty);
        return end != set + ways_;
    }

private:
    static constexpr u64 empty = ~u64{0};

    /// Returns the most recently used entry of the line's set.
    u64& newest(u64 line) { return entries_[set_of(line) * ways_]; }

    u64 ways_;
    u64 sets_;
    std::vector<u64, HugePageAllocator<u64>> entries_;  ///< Each set in order of use, newest first.
};

}  // namespace tracesim::x86
