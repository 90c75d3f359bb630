#pragma once

#include "platform/core/timing/timing_config.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace tracesim::x86 {

/// A line, or a page of a TLB, of which nothing is kept but that it is there.
struct Tag {
    u64 line = ~u64{0};
};

/// A set-associative cache or TLB with LRU replacement. An entry is a Tag, or more.
template <class Entry = Tag>
class Cache {
public:
    explicit Cache(const CacheConfig& config)
        : ways_(config.ways), sets_(config.lines / config.ways),
          set_mask_(std::bit_floor(sets_) - 1), entries_(config.lines)
    {
    }

    /// If this holds the line, using it changes nothing. It may not although the line was just
    /// used, unless the number of sets is a power of two.
    const Entry& guess(u64 line) const { return entries_[(line & set_mask_) * ways_]; }

    /// Where the line is after `touch`.
    Entry& newest(u64 line)
    {
        return entries_[(sets_ == set_mask_ + 1 ? line & set_mask_ : line % sets_) * ways_];
    }

    /// Returns whether the line was there. Either way it is now.
    bool touch(u64 line)
    {
        Entry* const set = &newest(line);
        Entry displaced{line};
        for (u64 way = 0; way < ways_; ++way) {
            std::swap(set[way], displaced);
            if (displaced.line == line) {
                set[0] = displaced;
                return true;
            }
        }
        return false;
    }

    /// Makes the newest line of this one's set the next to be replaced, once the set is full.
    void demote(u64 line)
    {
        Entry* const set = &newest(line);
        std::rotate(set, set + 1, std::find_if(set, set + ways_, [](auto& way) {
                        return way.line == Tag{}.line;
                    }));
    }

    u64 set_of(u64 line) const { return line % sets_; }

    void evict(u64 line)
    {
        Entry* const set = &newest(line);
        std::fill(std::remove_if(set, set + ways_, [&](auto& way) { return way.line == line; }),
                  set + ways_, Entry{});
    }

private:
    u64 ways_;
    u64 sets_;
    u64 set_mask_;
    std::vector<Entry> entries_;  ///< Each set in order of use, newest first.
};

}  // namespace tracesim::x86
