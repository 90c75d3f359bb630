#pragma once

#include "model/retirement.hpp"
#include "platform/core/instruction/instruction.hpp"
#include "platform/core/timing/outer_caches.hpp"
#include "platform/core/timing/store_buffer.hpp"
#include "platform/core/timing/tlbs.hpp"

namespace tracesim::x86 {

/// The timing of memory accesses: the TLBs, store forwarding, and the L1 caches with their
/// prefetchers. Misses overlap as long as there are free fill buffers.
class MemorySystem {
public:
    MemorySystem(const TimingConfig& config, const Effects& effects, Activity& activity,
                 const Mmu& mmu, Sharing sharing, const Cycles& origin);

    /// Takes the core's L1 over from the sibling thread, if that has used it last.
    void begin_turn();
    void end_turn(Cycles now) { outer_.core().reached = now; }
    void set_address_space(u64 cr3) { tlbs_.set_address_space(cr3); }
    void count_code_hits(bool counts) { counts_code_hits_ = counts; }
    /// Takes the value of MSR 1A4H.
    void turn_prefetchers_off(u64 bits) { prefetchers_off_ = bits; }

    /// Returns when the load of the current instruction, started at `start`, has its data. `site`
    /// is the low byte of the instruction's address.
    [[gnu::always_inline]] Ticks load(Ticks start, u32 size, u8 site)
    {
        load_start_ = start;
        const FirstLevelCache::Entry* const line = try_hit<false>(effects_.load, size);
        return line == nullptr ? load_slow(start, size, site)
                               : finish_load(start, size, line->arrival);
    }

    /// The same for a prefetch hint. Returns when it has a fill buffer, if it needs one.
    Ticks prefetch(Ticks start, u8 site);

    /// Returns when the store of the current instruction can retire, its operands being `ready`.
    [[gnu::always_inline]] Ticks store(Ticks ready, u32 size)
    {
        stores_.record(effects_.store.physical, size, ready);
        return try_hit<true>(effects_.store, size) != nullptr ? ready : store_slow(ready, size);
    }

    /// Returns when the line, which has an instruction's last byte, reaches the front end.
    [[gnu::always_inline]] Ticks fetch(Ticks start, u64 line, LinearAddress last_byte)
    {
        if (const Tlbs::Found found = tlbs_.translate_code(last_byte);
            found != Tlbs::Found::in_first_level) [[unlikely]] {
            start += translation_delay(found, model::Requester::code);
        }
        if (!l1_code_.access(line)) [[unlikely]] {
            return outer_.read(model::Requester::code, line, start, prefetchers_off_).arrival -
                   l1_latency_;
        }
        if (counts_code_hits_) {
            activity_.add(model::Event::code_from_l1);
        }
        return start;
    }

    /// CLFLUSH: evicts the line from every cache.
    void flush(PhysicalAddress address) { outer_.flush(address.value / cache_line_size); }

    /// Has the caches hold a page as if it had just been written. That takes no time, and is no
    /// event.
    void write_page(PhysicalAddress page);

    /// These describe the current instruction's load and store, if it has them.
    model::DataAccess last_load() const;
    model::DataAccess last_store() const;
    Ticks load_start() const { return load_start_; }

private:
    friend class HitCode;

    /// The result of bringing a line into L1.
    struct Request {
        Ticks start = 0;  ///< When it got a fill buffer, or a store got its line from a core.
        Ticks arrival = 0;
        bool is_first_use = false;  ///< It missed, or found a prefetched line.
    };

    static bool is_split(const MemoryReference& where, u64 size)
    {
        return where.physical.value % cache_line_size + size > cache_line_size;
    }

    /// The fast path: if the hints of both the TLB and the cache are right, records the hit and
    /// returns the line. Otherwise it returns null and changes nothing.
    template <bool writes>
    const FirstLevelCache::Entry* try_hit(const MemoryReference& where, u32 size)
    {
        const u64 page = tlbs_.page_of(where.linear);
        FirstLevelCache::Entry& translation = tlbs_.data_hint(page);
        FirstLevelCache::Entry& data = l1_data_.hint(where.physical.value / cache_line_size);
        // The line of the last byte also differs when the access is split.
        if (translation.line != page ||
            data.line != (where.physical.value + size - 1) / cache_line_size ||
            (writes && !data.is_dirty)) {
            return nullptr;
        }
        translation.last_use = data.last_use = ++uses_;
        return &data;
    }

    [[gnu::always_inline]] Ticks finish_load(Ticks start, u32 size, Ticks arrival)
    {
        const StoreBuffer::Match stores = stores_.match(effects_.load.physical, size);
        load_arrival_ = arrival;
        load_done_ = std::max({start + l1_latency_, stores.forwarding, arrival});
        if (stores.blocking + blocked_penalty_ > start && stores.blocking != 0) [[unlikely]] {
            block_load(std::max(start + l1_latency_, stores.blocking));
        }
        return load_done_;
    }

    void block_load(Ticks otherwise_done);
    Ticks load_slow(Ticks start, u32 size, u8 site);
    Ticks store_slow(Ticks ready, u32 size);
    Ticks translation_delay(Tlbs::Found found, model::Requester requester);
    Request request(model::Requester requester, const MemoryReference& where, u64 size,
                    Ticks start);
    Request request_line(model::Requester requester, u64 line, Ticks start);
    void train_prefetchers(u8 site, Ticks start);
    void prefetch_line(u64 line, Ticks start);
    void replace(FirstLevelCache::Entry& entry, u64 line);
    model::DataAccess access_of(model::Requester requester) const;

    const Effects& effects_;
    Activity& activity_;
    const TimingConfig& config_;
    Ticks l1_latency_;
    Ticks blocked_penalty_;
    u64 uses_ = 0;
    Ticks load_start_ = 0;
    Ticks load_arrival_ = 0;
    Ticks load_done_ = 0;
    Ticks unblocked_at_ = 0;  ///< Blocked loads are served one at a time.
    u64 prefetchers_off_;
    bool counts_code_hits_ = false;
    MissBuffers fill_buffers_;
    StoreBuffer stores_;
    Tlbs tlbs_;
    StrideDetector strides_;
    OuterCaches outer_;
    FirstLevelCache& l1_data_;
    FirstLevelCache& l1_code_;
};

}  // namespace tracesim::x86
