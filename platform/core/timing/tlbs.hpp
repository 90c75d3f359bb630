#pragma once

#include "platform/core/memory/mmu.hpp"
#include "platform/core/timing/cache.hpp"
#include "platform/core/timing/first_level_cache.hpp"

namespace tracesim::x86 {

/// The first-level TLBs for data and for code, and the second level that they share.
class Tlbs {
public:
    enum class Found : u8 { in_first_level, in_second_level, by_walk };

    Tlbs(const TimingConfig& config, const Mmu& mmu)
        : mmu_(mmu), huge_({config.huge_tlb_entries, config.huge_tlb_entries}),
          code_(config.code_tlb), second_level_(config.l2_tlb), data_(config.l1_tlb)
    {
    }

    /// Entries are tagged with their address space, as with PCIDs.
    void set_address_space(u64 cr3) { address_space_ = std::rotl(cr3, 36); }

    u64 page_of(LinearAddress address) const { return address.value / page_size ^ address_space_; }
    FirstLevelCache::Entry& data_hint(u64 page) { return data_.hint(page); }

    /// A piece of a huge page gets an entry among the small ones too, for the sake of `data_hint`.
    Found translate_data(LinearAddress address, u64 use)
    {
        if (data_.access(page_of(address), use)) {
            return Found::in_first_level;
        }
        if (!mmu_.is_in_huge_page(address)) {
            return in_second_level(page_of(address));
        }
        const u64 page = (address.value / huge_page_size | huge_mark) ^ address_space_;
        return huge_.access(page) ? Found::in_first_level : in_second_level(page);
    }

    Found translate_code(LinearAddress address)
    {
        const u64 page = page_of(address);
        const bool hits = std::exchange(last_code_page_, page) == page || code_.access(page);
        return hits ? Found::in_first_level : in_second_level(page);
    }

private:
    friend class HitCode;

    /// No small page has this bit in its number.
    static constexpr u64 huge_mark = u64{1} << 52;

    Found in_second_level(u64 page)
    {
        return second_level_.access(page) ? Found::in_second_level : Found::by_walk;
    }

    const Mmu& mmu_;
    u64 address_space_ = 0;
    u64 last_code_page_ = ~u64{0};
    Cache huge_;
    FirstLevelCache code_;
    Cache second_level_;
    FirstLevelCache data_;
};

}  // namespace tracesim::x86
