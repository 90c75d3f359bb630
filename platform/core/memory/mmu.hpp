#pragma once

#include "platform/core/memory/translator.hpp"
#include "platform/core/state/effects.hpp"

#include <array>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

namespace tracesim::x86 {

inline constexpr u64 cache_line_size = 64;

/// A cache of decoded code, which must be told when memory or its mapping changes.
class CodeCache {
public:
    virtual ~CodeCache() = default;

    /// Drops the code in these bytes of one frame. Returns whether the frame still holds any.
    virtual bool invalidate_range(PhysicalAddress address, u64 size) = 0;
    /// A page that code was fetched from may have moved.
    virtual void mappings_changed() = 0;
};

/// A data breakpoint. It lies within one page.
struct Watchpoint {
    LinearAddress address;
    u64 size = 0;
    bool on_reads = false;
    u64 dr6_bit = 0;  ///< What a hit adds to Mmu::take_watchpoint_hits.
};

/// The core's view of memory: a soft TLB in front of a Translator. The soft TLB only speeds up the
/// simulator, and has no effect on timing. An access that throws a Fault has changed nothing.
class Mmu {
public:
    Mmu(CodeCache& code, Effects& effects) : code_(code), effects_(effects) {}
    Mmu(const Mmu&) = delete;
    ~Mmu();

    /// Makes it one of those that share physical memory with `other`. A write through any of them
    /// then reaches the decoded code of all.
    void join(Mmu& other) { next_ = std::exchange(other.next_, this); }
    /// Visits it and all that it shares memory with.
    void for_each_of_machine(auto visit)
    {
        Mmu* mmu = this;
        do {
            visit(*mmu);
            mmu = mmu->next_;
        } while (mmu != this);
    }

    /// Must be called before any access. The translator must outlive its use.
    void set_translator(Translator& translator);

    u64 cr3() const { return cr3_; }
    void set_cr3(u64 value);

    Ring ring() const { return ring_; }
    void set_ring(Ring ring) { ring_ = ring; }

    /// Drops the translations of the pages that this range touches.
    void invalidate(LinearAddress start, u64 size);
    /// INVLPG: the same for the page of whatever size that holds the address.
    void invalidate_page(LinearAddress address);

    /// An access that hits one sets Effects::attention.
    void set_watchpoints(std::vector<Watchpoint> watchpoints);
    u64 take_watchpoint_hits() { return std::exchange(hits_, 0); }

    /// Call this for every change to a frame that the core did not make, including the frame's
    /// reuse. The bytes must lie within one frame. Returns whether that still holds any code.
    bool frame_changed(PhysicalAddress address, u64 size);

    /// These copy at most a page of bytes, and return the physical address of the first.
    PhysicalAddress read(LinearAddress address, std::span<std::byte> bytes);
    PhysicalAddress write(LinearAddress address, std::span<const std::byte> bytes);

    template <class T>
    [[gnu::always_inline]] PhysicalAddress read_value(LinearAddress address, T& value)
    {
        const Entry& entry = entry_for(address);
        // The tag of the last byte also misses when the access crosses into the next page.
        if (entry.read_tag != tag(address + (sizeof(T) - 1))) [[unlikely]] {
            T slow;
            const PhysicalAddress where =
                read(address, std::as_writable_bytes(std::span(&slow, 1)));
            value = slow;
            return where;
        }
        std::memcpy(&value, entry.frame.host + address.page_offset(), sizeof(T));
        return entry.frame.address + address.page_offset();
    }

    template <class T>
    [[gnu::always_inline]] PhysicalAddress write_value(LinearAddress address, const T& value)
    {
        const Entry& entry = entry_for(address);
        if (entry.write_tag != tag(address + (sizeof(T) - 1))) [[unlikely]] {
            const T slow = value;
            return write(address, std::as_bytes(std::span(&slow, 1)));
        }
        std::memcpy(entry.frame.host + address.page_offset(), &value, sizeof(T));
        return entry.frame.address + address.page_offset();
    }

    /// Returns the frame if the access hits in the soft TLB, and so cannot fault or reach a device,
    /// a watchpoint or code. Otherwise, or if the bytes cross a page boundary, it returns null.
    const Frame* cached_frame(LinearAddress address, u64 size, Access access)
    {
        const Entry& entry = entry_for(address);
        const u64 known = access == Access::write ? entry.write_tag : entry.read_tag;
        return known == tag(address + (size - 1)) ? &entry.frame : nullptr;
    }

    Frame fetch(LinearAddress address)
    {
        Entry& entry = fetch_tlb_[address.value / page_size % fetch_tlb_.size()];
        if (entry.read_tag != tag(address)) {
            entry = {tag(address), no_tag, translate(address, Access::fetch)};
        }
        return entry.frame;
    }

    std::optional<PhysicalAddress> prefetchable(LinearAddress address) const
    {
        return is_canonical(address) ? translator_->prefetchable(address) : std::nullopt;
    }

    bool is_in_huge_page(LinearAddress address) const
    {
        return translator_ != nullptr && translator_->is_in_huge_page(address);
    }

    /// Makes later writes to this frame take the slow path, which tells the CodeCache.
    void protect_code(PhysicalAddress frame);

    static constexpr std::size_t entries = 32'768;
    static constexpr u64 no_tag = ~u64{0};

    struct Entry {
        u64 read_tag = no_tag;
        u64 write_tag = no_tag;
        Frame frame;
    };

    /// The soft TLB for data, which translated code searches by itself.
    const std::array<Entry, entries>& tlb() const { return tlb_; }

private:
    u64 tag(LinearAddress address) const { return address.page().value | static_cast<u64>(ring_); }
    Entry& entry_for(LinearAddress address)
    {
        return tlb_[address.value / page_size % tlb_.size()];
    }

    Frame translate(LinearAddress address, Access access);
    Frame readable(LinearAddress address);
    Frame writable(LinearAddress address);
    void read_within(const Frame& frame, LinearAddress address, std::span<std::byte> bytes);
    void write_within(const Frame& frame, LinearAddress address, std::span<const std::byte> bytes);
    void fill_tlb(LinearAddress address, const Frame& frame, bool for_writing);
    void check_watchpoints(LinearAddress address, u64 size, bool is_write);
    void for_each_filled_entry(auto visit);
    void flush_data_tlb();

    Ring ring_ = Ring::kernel;
    u64 cr3_ = 0;
    Mmu* next_ = this;  ///< Those of a machine form a ring.
    Translator* translator_ = nullptr;
    CodeCache& code_;
    Effects& effects_;
    std::array<Entry, entries> tlb_{};
    std::array<Entry, 256> fetch_tlb_{};
    /// Which entries of `tlb_` were filled since it was last emptied, unless there were too many.
    std::vector<Entry*> filled_;
    std::vector<Watchpoint> watchpoints_;
    u64 hits_ = 0;
};

}  // namespace tracesim::x86
