#pragma once

#include "model/retirement.hpp"
#include "platform/core/timing/activity.hpp"
#include "platform/core/timing/prefetchers.hpp"
#include "platform/core/timing/shared_caches.hpp"

namespace tracesim::x86 {

/// Buffers that each hold one miss until its line arrives. They are taken in turn.
class MissBuffers {
public:
    explicit MissBuffers(u64 count) : free_at_(count) {}

    Ticks next_free_at() const { return free_at_[next_]; }

    void take_until(Ticks arrival)
    {
        free_at_[next_] = arrival;
        next_ = next_ + 1 == free_at_.size() ? 0 : next_ + 1;
    }

private:
    std::vector<Ticks> free_at_;
    std::size_t next_ = 0;
};

/// What one thread asks of L2, of its prefetchers, and of all beyond it. Write-backs take no time.
class OuterCaches {
public:
    struct Fill {
        model::Supplier supplier = model::Supplier::l2;
        Ticks start = 0;  ///< A load that lost the line to another core has started again.
        Ticks arrival = 0;
        bool was_taken = false;  ///< From another core.
    };

    /// `origin` is the cycle at which the thread's ticks are zero.
    OuterCaches(const TimingConfig& config, Activity& activity, Sharing sharing,
                const Cycles& origin);

    CoreCaches& core() { return core_; }

    /// The simulator's tables are too large for the host's caches, so it asks for them early.
    void prefetch_on_host(u64 line)
    {
        core_.l2.prefetch_on_host(line);
        sharing_.caches.prefetch_on_host(line);
        sharing_.caches.prefetch_on_host(line ^ 1);
    }

    /// Serves a miss in either L1. `prefetchers_off` is the value of MSR 1A4H.
    Fill read(model::Requester requester, u64 line, Ticks start, u64 prefetchers_off);
    /// Lets a store write a line that L1 has clean. Returns when the store can go on.
    Ticks own(u64 line, Ticks start);
    /// Brings a line into L2 at once, and counts nothing.
    model::Supplier find(model::Requester requester, u64 line);
    void write_back(u64 line);
    void flush(u64 line) { sharing_.caches.flush(line); }

private:
    /// A line that a prefetch has put into L2, and that may not be there yet.
    struct Prefetch {
        u64 line = ~u64{0};
        Fill fill{};
    };

    void prefetch(u64 line, Ticks start);
    model::Supplier look_up(model::Requester requester, u64 line);
    void count(model::Requester requester, model::Supplier supplier);
    Fill take_from_another_core(u64 line, model::Supplier supplier, Ticks start);
    Ticks latency_of(model::Supplier supplier) const
    {
        return latencies_[static_cast<u8>(supplier)];
    }

    const TimingConfig& config_;
    Activity& activity_;
    Sharing sharing_;
    const Cycles& origin_;
    CoreCaches& core_;
    std::array<Ticks, model::supplier_count> latencies_;
    StreamDetector streams_;
    MissBuffers prefetch_buffers_;
    std::array<Prefetch, 256> prefetches_{};
};

}  // namespace tracesim::x86
