#pragma once

#include "model/retirement.hpp"
#include "platform/core/timing/cache.hpp"
#include "platform/core/timing/first_level_cache.hpp"

#include <functional>
#include <list>
#include <map>
#include <optional>

namespace tracesim::x86 {

/// The caches of one core, which its threads share.
struct CoreCaches {
    CoreCaches(const TimingConfig& config, Cache& l2_of_module)
        : seat(config.seat), l1_data(config.l1_data), l1_code(config.l1_code), l2(l2_of_module),
          written_back(config.l2)
    {
    }

    model::Seat seat;
    FirstLevelCache l1_data;
    FirstLevelCache l1_code;
    Cache& l2;
    Cache written_back;  ///< The lines that L1 has left in L2 modified.
    /// The number of the last use of `l1_data`, as the thread that made it counts.
    const u64* uses = nullptr;
    Cycles reached;  ///< When the core's last turn ended.
};

/// All the caches of a machine. It keeps them coherent, and has L3.
class SharedCaches {
public:
    /// When a line last went from one core to another.
    struct Transfer {
        u64 line = ~u64{0};
        const CoreCaches* taker = nullptr;
        Cycles taken_at;
        Cycles kept_until;
    };

    /// Returns those of the core at `config.seat`, and makes them if they are not there yet.
    CoreCaches& of_core(const TimingConfig& config);
    bool has_several_cores() const { return cores_.size() > 1; }

    void prefetch_on_host(u64 line)
    {
        if (l3_) {
            l3_->prefetch_on_host(line);
        }
    }
    /// Returns whether L3 had the line. After a miss, it is filled.
    bool read_l3(u64 line);
    /// Looks for the line in the other cores, which lose it to a writer and otherwise keep it
    /// clean.
    model::Snoop snoop(const CoreCaches& asker, u64 line, bool for_writing);
    /// It may be of another line, if this one has not moved lately.
    Transfer& last_transfer(u64 line) { return transfers_[line % transfers_.size()]; }
    void flush(u64 line);

private:
    bool inserts_as_oldest(Cache& l3, u64 line);

    std::map<unsigned, Cache> l2s_;
    std::list<CoreCaches> cores_;
    std::optional<Cache> l3_;
    bool l3_is_adaptive_ = false;
    int lru_less_bimodal_misses_ = 0;
    u64 bimodal_insertions_ = 0;
    std::array<Transfer, 251> transfers_{};
};

/// What ties one thread's timing to that of the others.
struct Sharing {
    SharedCaches& caches;
    /// Asks that the others run when this thread has reached that cycle. It may be empty.
    std::function<void(Cycles)> end_turn;
    /// Unless it is empty, the thread waits for this transfer of a line, and not that of `caches`.
    std::function<SharedCaches::Transfer(u64 line)> transfer_to_await;
};

}  // namespace tracesim::x86
