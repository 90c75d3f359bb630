#include "platform/core/timing/shared_caches.hpp"

namespace tracesim::x86 {

CoreCaches& SharedCaches::of_core(const TimingConfig& config)
{
    if (config.has_l3 && !l3_) {
        l3_.emplace(config.l3);
        l3_is_adaptive_ = config.l3_is_adaptive;
    }
    for (CoreCaches& core : cores_) {
        if (core.seat.core == config.seat.core) {
            return core;
        }
    }
    return cores_.emplace_back(config,
                               l2s_.try_emplace(config.seat.module, config.l2).first->second);
}

bool SharedCaches::read_l3(u64 line)
{
    Cache& l3 = l3_.value();
    if (l3.access(line)) {
        return true;
    }
    if (l3_is_adaptive_ && inserts_as_oldest(l3, line)) {
        l3.demote(line);
    }
    return false;
}

// SMP-08. A reader need not ask where several cores have the line, since none of them can have
// modified it. Nor need it ask for a clean line of its own module.
model::Snoop SharedCaches::snoop(const CoreCaches& asker, u64 line, bool for_writing)
{
    unsigned holders = 0;  // A module counts once, and its cores are neighbours.
    const Cache* last_holder = nullptr;
    bool is_modified = false;
    for (CoreCaches& core : cores_) {
        const bool is_near = &core.l2 == &asker.l2;
        FirstLevelCache::Entry* const in_l1 = &core == &asker ? nullptr : core.l1_data.find(line);
        const bool is_in_l2 = !is_near && core.l2.holds(line);
        if (in_l1 == nullptr && !is_in_l2) {
            continue;
        }
        if ((for_writing || !is_near) && std::exchange(last_holder, &core.l2) != &core.l2) {
            ++holders;
        }
        is_modified |= is_in_l2 && core.written_back.evict(line);
        is_modified |= in_l1 != nullptr && std::exchange(in_l1->is_dirty, false);
        if (for_writing) {
            core.l1_data.evict(line);
        }
    }
    for (auto& [module, l2] : l2s_) {
        if (for_writing && holders != 0 && &l2 != &asker.l2) {
            l2.evict(line);
        }
    }
    using enum model::Snoop;
    return is_modified ? hitm : holders == 1 || (holders > 1 && for_writing) ? hit : none;
}

void SharedCaches::flush(u64 line)
{
    for (CoreCaches& core : cores_) {
        core.l1_data.evict(line);
        core.l1_code.evict(line);
        core.l2.evict(line);
        core.written_back.evict(line);
    }
    if (l3_) {
        l3_->evict(line);
    }
}

// Set dueling. A few sets always use LRU, and a few bimodal insertion, under which a stream passes
// through one way so that the older lines survive it. The rest do as the few with fewer misses.
bool SharedCaches::inserts_as_oldest(Cache& l3, u64 line)
{
    constexpr u64 leader_spacing = 64;
    constexpr int saturation = 512;
    constexpr u64 kept_one_in = 32;
    const u64 role = l3.set_of(line) % leader_spacing;
    const bool leads_lru = role == 0;
    const bool leads_bimodal = role == leader_spacing / 2;
    lru_less_bimodal_misses_ = std::clamp(
        lru_less_bimodal_misses_ + int{leads_lru} - int{leads_bimodal}, -saturation, saturation);
    const bool is_bimodal =
        leads_bimodal || (!leads_lru && lru_less_bimodal_misses_ > saturation / 2);
    return is_bimodal && ++bimodal_insertions_ % kept_one_in != 0;
}

}  // namespace tracesim::x86
