#pragma once

#include "platform/core/timing/cost.hpp"
#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace tracesim::x86 {

/// Behaves as Cache does, for a level that every access goes to. Entries stay in their ways and
/// note their last use, so that a hit in any way needs neither a search nor a move.
class BusyCache {
public:
    struct Entry {
        u64 line = ~u64{0};
        u64 last_use = 0;   ///< Any number that grows from use to use, from 1.
        Ticks arrival = 0;  ///< Of its data.
    };

    explicit BusyCache(const CacheConfig& config)
        : ways_(config.ways), sets_(config.lines / config.ways), entries_(config.lines)
    {
        hints_.fill(entries_.data());
    }

    BusyCache(const BusyCache&) = delete;

    /// Most likely the line's entry, if it has one. It is so after `touch`.
    Entry& guess(u64 line) { return *hints_[line % hints_.size()]; }

    /// Returns whether the line was there. Either way it is now.
    bool touch(u64 line, u64 use)
    {
        Entry* entry = &guess(line);
        if (entry->line != line) {
            entry = hints_[line % hints_.size()] = place_for(line);
        }
        entry->last_use = use;
        return std::exchange(entry->line, line) == line;
    }

    void evict(u64 line)
    {
        if (Entry* const entry = place_for(line); entry->line == line) {
            *entry = {};
        }
    }

private:
    /// The line's entry, or else the one of its set that was used longest ago.
    Entry* place_for(u64 line)
    {
        const u64 set = (sets_ & (sets_ - 1)) == 0 ? line & (sets_ - 1) : line % sets_;
        Entry* place = nullptr;
        u64 least = ~u64{0};
        for (Entry& entry : std::span(entries_).subspan(set * ways_, ways_)) {
            // No branches, since the host could not predict them.
            const u64 rank = (entry.last_use + 1) & (0 - u64{entry.line != line});
            place = rank < least ? &entry : place;
            least = std::min(rank, least);
        }
        return place;
    }

    u64 ways_;
    u64 sets_;
    std::vector<Entry> entries_;
    std::array<Entry*, 4096> hints_{};
};

}  // namespace tracesim::x86
