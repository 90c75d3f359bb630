#include "platform/core/timing/outer_caches.hpp"

namespace tracesim::x86 {

using model::Requester;
using model::Snoop;
using model::Supplier;

namespace {

// No level answers sooner than L1 does, whatever the parameters say.
std::array<Ticks, model::supplier_count> latencies_of(const TimingConfig& config)
{
    const u64 last_level = config.has_l3 ? config.l3.latency : config.l2.latency;
    std::array<Ticks, model::supplier_count> latencies{
        config.l2.latency, last_level, last_level + config.snoop_penalty,
        last_level + config.hitm_penalty, config.memory_latency};
    for (Ticks& latency : latencies) {
        latency = std::max(latency, config.l1_data.latency) * ticks_per_cycle;
    }
    return latencies;
}

}  // namespace

OuterCaches::OuterCaches(const TimingConfig& config, Activity& activity, Sharing sharing,
                         const Cycles& origin)
    : config_(config), activity_(activity), sharing_(std::move(sharing)), origin_(origin),
      core_(sharing_.caches.of_core(config)), latencies_(latencies_of(config)),
      streams_(config.prefetch_distance), prefetch_buffers_(config.prefetch_buffers)
{
}

OuterCaches::Fill OuterCaches::read(Requester requester, u64 line, Ticks start, u64 prefetchers_off)
{
    const Supplier supplier = look_up(requester, line);
    const bool takes = (supplier == Supplier::modified_copy && requester <= Requester::store) ||
                       (supplier == Supplier::clean_copy && requester == Requester::store);
    Fill fill = takes ? take_from_another_core(line, supplier, start)
                      : Fill{supplier, start, start + latency_of(supplier)};
    // A line on its way counts as a hit, and comes no later than a request of its own would.
    if (const Prefetch& early = prefetches_[line % prefetches_.size()];
        early.line == line && supplier == Supplier::l2) {
        fill.arrival = std::max(
            fill.arrival, std::min(early.fill.arrival, start + latency_of(early.fill.supplier)));
    }
    if ((prefetchers_off & prefetcher::l2_streamer) == 0) {
        streams_.follow(line, [&](u64 next) { prefetch(next, start); });
    }
    if ((prefetchers_off & prefetcher::l2_adjacent_line) == 0 && supplier != Supplier::l2) {
        prefetch(line ^ 1, start);
    }
    return fill;
}

// The store of a load that has just taken the line goes on at once.
Ticks OuterCaches::own(u64 line, Ticks start)
{
    SharedCaches& caches = sharing_.caches;
    if (!caches.has_several_cores() || caches.snoop(core_, line, true) == Snoop::none) {
        return start;
    }
    count(Requester::store, Supplier::clean_copy);
    const SharedCaches::Transfer& last = caches.last_transfer(line);
    return last.line == line && last.taker == &core_
               ? start
               : take_from_another_core(line, Supplier::clean_copy, start).arrival;
}

void OuterCaches::write_back(u64 line)
{
    if (sharing_.caches.has_several_cores()) {
        core_.l2.access(line);
        core_.written_back.access(line);
    }
}

void OuterCaches::prefetch(u64 line, Ticks start)
{
    const Supplier supplier = look_up(Requester::l2_prefetch, line);
    if (supplier == Supplier::l2) {
        return;
    }
    start = std::max(start, prefetch_buffers_.next_free_at());
    const Fill fill{supplier, start, start + latency_of(supplier)};
    prefetch_buffers_.take_until(fill.arrival);
    prefetches_[line % prefetches_.size()] = {line, fill};
}

inline Supplier OuterCaches::look_up(Requester requester, u64 line)
{
    const Supplier supplier = find(requester, line);
    count(requester, supplier);
    return supplier;
}

Supplier OuterCaches::find(Requester requester, u64 line)
{
    SharedCaches& caches = sharing_.caches;
    Supplier supplier = core_.l2.access(line)                    ? Supplier::l2
                        : config_.has_l3 && caches.read_l3(line) ? Supplier::l3
                                                                 : Supplier::memory;
    if (caches.has_several_cores()) {
        if (supplier != Supplier::l2) {
            core_.written_back.evict(line);  // L2 had since written it back in its turn.
        }
        const bool writes = requester == Requester::store;
        const bool is_own =
            supplier == Supplier::l2 && core_.seat.module_bits == core_.seat.core_bits;
        const Snoop snoop = is_own && !writes ? Snoop::none : caches.snoop(core_, line, writes);
        // What other modules hold makes no difference to a read that hits in L2.
        if (snoop == Snoop::hitm || (snoop == Snoop::hit && (writes || supplier != Supplier::l2))) {
            supplier = snoop == Snoop::hit ? Supplier::clean_copy : Supplier::modified_copy;
        }
    }
    return supplier;
}

inline void OuterCaches::count(Requester requester, Supplier supplier)
{
    activity_.add(line_request(requester, supplier));
    if (supplier != Supplier::l2 || !config_.has_l3) {
        activity_.add(model::Event::llc_references);
    }
    if (supplier == Supplier::memory) {
        activity_.add(model::Event::llc_misses);
    }
}

// A line changes hands once at a time, and stays for a while. Then the turn ends, or when this core
// has caught up with the line's last taker. So cores that fight over a line take turns as fast as
// it moves. A taker that is far ahead has not yet had the line at this core's time.
OuterCaches::Fill OuterCaches::take_from_another_core(u64 line, Supplier supplier, Ticks start)
{
    const auto ticks_at = [&](Cycles cycle) {
        return (std::max(cycle, origin_) - origin_).value * ticks_per_cycle;
    };
    const Ticks latency = latency_of(supplier);
    const Cycles round{(config_.seat.processors + 1) *
                       (latency / ticks_per_cycle + config_.line_tenure)};
    SharedCaches::Transfer& noted = sharing_.caches.last_transfer(line);
    const SharedCaches::Transfer last =
        sharing_.transfer_to_await ? sharing_.transfer_to_await(line) : noted;
    const Cycles rival = last.line == line ? last.taker->reached : Cycles{};
    const bool waits = last.line == line && rival <= core_.reached + round;
    const Ticks leaves = std::max(start, waits ? ticks_at(last.kept_until) : 0);
    const Fill fill{supplier, std::max(start, waits ? ticks_at(last.taken_at) : 0),
                    leaves + latency, true};
    noted = {line, &core_, origin_ + Cycles{leaves / ticks_per_cycle},
             origin_ + Cycles{fill.arrival / ticks_per_cycle + config_.line_tenure}};
    if (sharing_.end_turn) {
        sharing_.end_turn(std::max(noted.kept_until, rival));
    }
    return fill;
}

}  // namespace tracesim::x86
