#pragma once

// The detectors of the hardware prefetchers, as Intel's optimization manual describes them. None
// looks beyond a 4 KiB page.

#include "platform/core/memory/mmu.hpp"

#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

namespace tracesim::x86 {

/// The bits of MSR_MISC_FEATURE_CONTROL (1A4H). Each turns one prefetcher off.
namespace prefetcher {
inline constexpr u64 l2_streamer = 1;
inline constexpr u64 l2_adjacent_line = 2;
inline constexpr u64 l1_next_line = 4;
inline constexpr u64 l1_stride = 8;
}  // namespace prefetcher

inline constexpr u64 lines_in_a_page = page_size / cache_line_size;

constexpr bool share_a_page(u64 line, u64 other)
{
    return line / lines_in_a_page == other / lines_in_a_page;
}

/// Follows each load instruction, and expects it to go on once it has moved twice by as many lines.
class StrideDetector {
public:
    /// It tells the instructions apart by `site`, the low byte of their address.
    std::optional<u64> next_after(u8 site, u64 line)
    {
        Load& load = loads_[site];
        const u64 stride = line - std::exchange(load.line, line);
        const bool repeats = std::exchange(load.stride, stride) == stride && stride != 0;
        return repeats && share_a_page(line, line + stride) ? std::optional(line + stride)
                                                            : std::nullopt;
    }

private:
    struct Load {
        u64 line = 0;
        u64 stride = 0;
    };

    std::array<Load, 256> loads_{};
};

/// Follows the requests in each of a few pages. Once they have moved twice in one direction, it
/// asks for two more lines each time, and so gets ahead of them.
class StreamDetector {
public:
    explicit StreamDetector(u64 distance) : distance_(static_cast<i64>(distance)) {}

    void follow(u64 line, auto prefetch)
    {
        constexpr int lines_at_once = 2;
        Stream& stream = streams_[line / lines_in_a_page % streams_.size()];
        const u64 before = std::exchange(stream.line, line);
        const i64 direction = !share_a_page(line, before) ? 0 : line < before ? -1 : 1;
        if (std::exchange(stream.direction, direction) != direction || direction == 0) {
            stream.ahead = 0;
            return;
        }
        stream.ahead = std::max<i64>(stream.ahead - std::abs(static_cast<i64>(line - before)), 0);
        for (int n = 0; n < lines_at_once && stream.ahead < distance_; ++n) {
            if (const u64 next = line + ++stream.ahead * direction; share_a_page(line, next)) {
                prefetch(next);
            }
        }
    }

private:
    struct Stream {
        u64 line = 0;
        i64 direction = 0;
        i64 ahead = 0;  ///< How many lines beyond `line` have been asked for.
    };

    i64 distance_;
    std::array<Stream, 32> streams_{};
};

}  // namespace tracesim::x86
