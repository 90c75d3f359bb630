#pragma once

#include "platform/core/instruction/cost.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace tracesim::x86 {

/// An L1 cache, or a first-level TLB, whose lines are pages. It behaves as Cache does, but is built
/// for the level that sees every access: entries stay in their ways and record their last use, so
/// that a hit needs neither a search nor a move.
class FirstLevelCache {
public:
    struct Entry {
        u64 line = ~u64{0};
        u64 last_use = 0;            ///< A sequence number, from 1.
        Ticks arrival = 0;           ///< When its data arrives.
        bool is_prefetched = false;  ///< And not yet used.
        bool is_dirty = false;       ///< Then no other core has the line.
    };

    explicit FirstLevelCache(const CacheConfig& config)
        : ways_(config.ways), sets_(config.lines / config.ways), entries_(config.lines)
    {
        hints_.fill(entries_.data());
    }

    FirstLevelCache(const FirstLevelCache&) = delete;

    /// Returns the entry that most likely holds the line. After `access` it is certain to.
    Entry& hint(u64 line) { return *hints_[line % hints_.size()]; }

    /// Returns the line's entry, or the one that it is to replace, and marks that as used.
    Entry& use(u64 line, u64 number)
    {
        Entry* entry = &hint(line);
        if (entry->line != line) {
            entry = hints_[line % hints_.size()] = place_for(line);
        }
        entry->last_use = number;
        return *entry;
    }

    /// Returns whether the line hit. After a miss, the line is filled.
    bool access(u64 line, u64 number)
    {
        return std::exchange(use(line, number).line, line) == line;
    }

    /// The same for a cache that numbers its uses by itself.
    bool access(u64 line) { return access(line, ++uses_); }

    /// Returns the entry that the line is to replace, unless it is there already. Its hint will be
    /// wrong, so that its first use is noticed.
    Entry* make_room(u64 line)
    {
        Entry* const entry = place_for(line);
        if (entry->line == line) {
            return nullptr;
        }
        hints_[line % hints_.size()] = &never_right_;
        return entry;
    }

    Entry* find(u64 line)
    {
        Entry* const entry = place_for(line);
        return entry->line == line ? entry : nullptr;
    }

    /// Takes every line to have arrived, for a thread whose clock is another.
    void forget_arrivals()
    {
        for (Entry& entry : entries_) {
            entry.arrival = 0;
        }
    }

    void evict(u64 line)
    {
        if (Entry* const entry = find(line)) {
            *entry = {};
        }
    }

private:
    friend class HitCode;

    /// Returns the line's entry, or else the least recently used one of its set.
    [[gnu::noinline]] Entry* place_for(u64 line)
    {
        const u64 set = set_index(line, sets_);
        Entry* place = nullptr;
        u64 least = ~u64{0};
#pragma GCC unroll 4
        for (Entry& entry : std::span(entries_).subspan(set * ways_, ways_)) {
            if (entry.line == line) {
                return &entry;
            }
            place = entry.last_use < least ? &entry : place;
            least = std::min(entry.last_use, least);
        }
        return place;
    }

    u64 ways_;
    u64 sets_;
    u64 uses_ = 0;
    std::vector<Entry> entries_;
    Entry never_right_;
    std::array<Entry*, 4096> hints_{};
};

}  // namespace tracesim::x86
