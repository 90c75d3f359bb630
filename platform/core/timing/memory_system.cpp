#include "platform/core/timing/memory_system.hpp"

namespace tracesim::x86 {

using model::DataAccess;
using model::DataSource;
using model::Event;
using model::EventSet;
using model::Requester;

MemorySystem::MemorySystem(const TimingConfig& config, const Effects& effects, Activity& activity,
                           const Mmu& mmu, Sharing sharing, const Cycles& origin)
    : effects_(effects), activity_(activity), config_(config),
      l1_latency_(config.l1_data.latency * ticks_per_cycle),
      blocked_penalty_(config.blocked_load_penalty * ticks_per_cycle),
      prefetchers_off_(config.prefetchers_off), fill_buffers_(config.fill_buffers), stores_(config),
      tlbs_(config, mmu), outer_(config, activity, std::move(sharing), origin),
      l1_data_(outer_.core().l1_data), l1_code_(outer_.core().l1_code)
{
}

void MemorySystem::begin_turn()
{
    const u64* const before = std::exchange(outer_.core().uses, &uses_);
    if (before != nullptr && before != &uses_) {
        uses_ = std::max(uses_, *before);
        l1_data_.forget_arrivals();
    }
}

void MemorySystem::write_page(PhysicalAddress page)
{
    const u64 first = page.value / cache_line_size;
    for (u64 line = first; line < first + page_size / cache_line_size; ++line) {
        FirstLevelCache::Entry& entry = l1_data_.use(line, ++uses_);
        if (entry.line != line && entry.is_dirty) {
            outer_.write_back(entry.line);
        }
        outer_.find(Requester::store, line);
        entry.line = line;
        entry.arrival = 0;
        entry.is_dirty = true;
        entry.is_prefetched = false;
    }
}

/// The farthest level that has supplied the current instruction's load or store.
DataAccess MemorySystem::access_of(Requester requester) const
{
    using enum model::Supplier;
    DataAccess access{.locked = effects_.has(Effects::locked)};
    if (!effects_.has(Effects::has_activity)) {
        return access;
    }
    const EventSet events = activity_.events();
    const auto is_from = [&](model::Supplier supplier) {
        return events.contains(line_request(requester, supplier));
    };
    access.tlb_miss = events.contains(Event::load_walks + static_cast<std::size_t>(requester));
    if (is_from(memory)) {
        access.source = DataSource::memory;
    } else if (is_from(modified_copy) || is_from(clean_copy)) {
        access.source = config_.has_l3 ? DataSource::l3 : DataSource::l2;
        access.snoop = is_from(modified_copy) ? model::Snoop::hitm : model::Snoop::hit;
    } else if (is_from(l3) || is_from(l2)) {
        access.source = is_from(l3) ? DataSource::l3 : DataSource::l2;
    }
    return access;
}

DataAccess MemorySystem::last_load() const
{
    DataAccess load = access_of(Requester::load);
    load.address = effects_.load.linear;
    load.latency = {(load_done_ - load_start_) / ticks_per_cycle};
    if (load.source == DataSource::l1 && load_arrival_ > load_start_ + l1_latency_) {
        load.source = DataSource::fill_buffer;
    }
    load.data_blocked = activity_.events().contains(Event::blocked_loads);
    return load;
}

DataAccess MemorySystem::last_store() const
{
    DataAccess store = access_of(Requester::store);
    store.address = effects_.store.linear;
    store.store = true;
    return store;
}

[[gnu::flatten]] Ticks MemorySystem::load_slow(Ticks start, u32 size, u8 site)
{
    outer_.prefetch_on_host(effects_.load.physical.value / cache_line_size);
    const Tlbs::Found found = tlbs_.translate_data(effects_.load.linear, ++uses_);
    start += translation_delay(found, Requester::load);
    const Request line = request(Requester::load, effects_.load, size, start);
    if (line.is_first_use) {
        train_prefetchers(site, line.start);
    }
    if (is_split(effects_.load, size)) {
        activity_.add(Event::split_loads);
        start += config_.split_penalty * ticks_per_cycle;
    }
    return finish_load(start, size, line.arrival);
}

Ticks MemorySystem::prefetch(Ticks start, u8 site)
{
    const Ticks has_buffer = std::max(start, fill_buffers_.next_free_at());
    load(start, 1, site);
    return access_of(Requester::load).source == DataSource::l1 ? start : has_buffer;
}

// A store retires once its miss is under way, and waits for its line only if another core has it.
[[gnu::flatten]] Ticks MemorySystem::store_slow(Ticks ready, u32 size)
{
    const Tlbs::Found found = tlbs_.translate_data(effects_.store.linear, ++uses_);
    ready += translation_delay(found, Requester::store);
    if (found == Tlbs::Found::by_walk) {
        activity_.add(Event::store_tlb_misses);
    }
    if (is_split(effects_.store, size)) {
        activity_.add(Event::split_stores);
    }
    return request(Requester::store, effects_.store, size, ready).start;
}

// The load must wait until the store has reached the cache.
void MemorySystem::block_load(Ticks otherwise_done)
{
    unblocked_at_ = std::max(otherwise_done, unblocked_at_) + blocked_penalty_;
    load_done_ = std::max(load_done_, unblocked_at_);
    activity_.add(Event::blocked_loads);
}

Ticks MemorySystem::translation_delay(Tlbs::Found found, Requester requester)
{
    if (found == Tlbs::Found::in_first_level) {
        return 0;
    }
    const bool walks = found == Tlbs::Found::by_walk;
    activity_.add((walks ? Event::load_walks : Event::load_stlb_hits) +
                  static_cast<std::size_t>(requester));
    return (config_.l2_tlb.latency + (walks ? config_.page_walk_latency : 0)) * ticks_per_cycle;
}

// Of an access that crosses a page, the second line is not known, and is taken to hit.
inline MemorySystem::Request
MemorySystem::request(Requester requester, const MemoryReference& where, u64 size, Ticks start)
{
    const u64 line = where.physical.value / cache_line_size;
    const Request first = request_line(requester, line, start);
    if (!is_split(where, size) || !share_a_page(line, line + 1)) {
        return first;
    }
    const Request second = request_line(requester, line + 1, start);
    return {std::max(first.start, second.start), std::max(first.arrival, second.arrival),
            first.is_first_use || second.is_first_use};
}

MemorySystem::Request MemorySystem::request_line(Requester requester, u64 line, Ticks start)
{
    FirstLevelCache::Entry& entry = l1_data_.use(line, ++uses_);
    const bool hits = entry.line == line;
    const bool writes = requester == Requester::store;
    const bool was_prefetched = std::exchange(entry.is_prefetched, false);
    if (!hits) {
        replace(entry, line);
        start = std::max(start, fill_buffers_.next_free_at());
        const OuterCaches::Fill fill = outer_.read(requester, line, start, prefetchers_off_);
        entry.arrival = fill.arrival;
        fill_buffers_.take_until(fill.arrival);
        if (fill.was_taken && writes) {
            start = fill.arrival;
        } else if (fill.was_taken) {
            load_start_ = fill.start;
        }
    } else if (writes && !entry.is_dirty) {
        start = outer_.own(line, start);
    }
    entry.is_dirty |= writes;
    return {start, entry.arrival, was_prefetched || !hits};
}

inline void MemorySystem::replace(FirstLevelCache::Entry& entry, u64 line)
{
    if (std::exchange(entry.is_dirty, false)) {
        activity_.add(Event::l1_write_backs);
        outer_.write_back(entry.line);
    }
    entry.line = line;
}

// They see only the first load from each line, which is enough to find a pattern in lines.
void MemorySystem::train_prefetchers(u8 site, Ticks start)
{
    constexpr u64 recent_accesses = 16;
    const u64 line = effects_.load.physical.value / cache_line_size;
    const FirstLevelCache::Entry& before = l1_data_.hint(line - 1);
    const bool ascends = before.line == line - 1 && uses_ - before.last_use <= recent_accesses;
    if ((prefetchers_off_ & prefetcher::l1_next_line) == 0 && ascends &&
        share_a_page(line, line + 1)) {
        prefetch_line(line + 1, start);
    }
    if ((prefetchers_off_ & prefetcher::l1_stride) == 0) {
        if (const std::optional<u64> next = strides_.next_after(site, line)) {
            prefetch_line(*next, start);
        }
    }
}

// A prefetch is dropped if it finds no free fill buffer.
void MemorySystem::prefetch_line(u64 line, Ticks start)
{
    if (fill_buffers_.next_free_at() > start) {
        return;
    }
    if (FirstLevelCache::Entry* const entry = l1_data_.make_room(line)) {
        replace(*entry, line);
        entry->last_use = ++uses_;
        entry->is_prefetched = true;
        entry->arrival = outer_.read(Requester::l1_prefetch, line, start, prefetchers_off_).arrival;
        fill_buffers_.take_until(entry->arrival);
    }
}

}  // namespace tracesim::x86
