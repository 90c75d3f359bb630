#include "platform/core/memory/mmu.hpp"

#include "platform/core/state/fault.hpp"

#include <algorithm>

namespace tracesim::x86 {

namespace {

u64 bytes_in_first_page(LinearAddress address, u64 size)
{
    return std::min(size, page_size - address.page_offset());
}

}  // namespace

Mmu::~Mmu()
{
    Mmu* before = this;
    while (before->next_ != this) {
        before = before->next_;
    }
    before->next_ = next_;
}

void Mmu::set_translator(Translator& translator)
{
    translator_ = &translator;
    set_cr3(cr3_);
}

void Mmu::set_cr3(u64 value)
{
    cr3_ = value;
    invalidate(LinearAddress{0}, ~u64{0});
}

void Mmu::invalidate(LinearAddress start, u64 size)
{
    if (size / page_size >= filled_.size() + fetch_tlb_.size()) {
        flush_data_tlb();
        fetch_tlb_.fill(Entry{});
    } else {
        for (u64 offset = 0; offset < start.page_offset() + size; offset += page_size) {
            const LinearAddress page = start.page() + offset;
            entry_for(page) = Entry{};
            fetch_tlb_[page.value / page_size % fetch_tlb_.size()] = Entry{};
        }
    }
    code_.mappings_changed();
}

void Mmu::invalidate_page(LinearAddress address)
{
    const u64 size = translator_->page_size_at(address);
    invalidate({address.value & ~(size - 1)}, size);
}

void Mmu::for_each_filled_entry(auto visit)
{
    if (filled_.size() == entries) {
        std::ranges::for_each(tlb_, visit);
    } else {
        std::ranges::for_each(filled_, [&](Entry* entry) { visit(*entry); });
    }
}

void Mmu::flush_data_tlb()
{
    for_each_filled_entry([](Entry& entry) { entry = Entry{}; });
    filled_.clear();
}

void Mmu::set_watchpoints(std::vector<Watchpoint> watchpoints)
{
    watchpoints_ = std::move(watchpoints);
    if (!watchpoints_.empty()) {
        flush_data_tlb();
    }
}

void Mmu::protect_code(PhysicalAddress frame)
{
    for_each_of_machine([frame](Mmu& mmu) {
        mmu.for_each_filled_entry([frame](Entry& entry) {
            if (entry.frame.address == frame) {
                entry.write_tag = no_tag;
            }
        });
    });
}

bool Mmu::frame_changed(PhysicalAddress address, u64 size)
{
    bool holds_code = false;
    for_each_of_machine([&](Mmu& mmu) { holds_code |= mmu.code_.invalidate_range(address, size); });
    return holds_code;
}

PhysicalAddress Mmu::read(LinearAddress address, std::span<std::byte> bytes)
{
    const u64 head = bytes_in_first_page(address, bytes.size());
    const Frame frame = readable(address);
    if (head < bytes.size()) {
        read_within(readable(address + head), address + head, bytes.subspan(head));
    }
    read_within(frame, address, bytes.first(head));
    return frame.address + address.page_offset();
}

PhysicalAddress Mmu::write(LinearAddress address, std::span<const std::byte> bytes)
{
    const u64 head = bytes_in_first_page(address, bytes.size());
    const Frame frame = writable(address);
    if (head < bytes.size()) {
        // Both pages have been translated before either is changed.
        write_within(writable(address + head), address + head, bytes.subspan(head));
    }
    write_within(frame, address, bytes.first(head));
    return frame.address + address.page_offset();
}

Frame Mmu::translate(LinearAddress address, Access access)
{
    if (!is_canonical(address)) {
        throw Fault{Vector::general_protection, 0, address};
    }
    return translator_->translate({cr3_, address, access, ring_});
}

Frame Mmu::readable(LinearAddress address)
{
    if (const Entry& entry = entry_for(address); entry.read_tag == tag(address)) {
        return entry.frame;
    }
    const Frame frame = translate(address, Access::read);
    fill_tlb(address, frame, false);
    return frame;
}

Frame Mmu::writable(LinearAddress address)
{
    const Entry& entry = entry_for(address);
    return entry.write_tag == tag(address) ? entry.frame : translate(address, Access::write);
}

void Mmu::read_within(const Frame& frame, LinearAddress address, std::span<std::byte> bytes)
{
    check_watchpoints(address, bytes.size(), false);
    if (frame.host == nullptr) {
        translator_->read_device(frame.address + address.page_offset(), bytes);
    } else {
        std::memcpy(bytes.data(), frame.host + address.page_offset(), bytes.size());
    }
}

void Mmu::write_within(const Frame& frame, LinearAddress address, std::span<const std::byte> bytes)
{
    check_watchpoints(address, bytes.size(), true);
    if (frame.host == nullptr) {
        translator_->write_device(frame.address + address.page_offset(), bytes);
        return;
    }
    const bool holds_code = frame_changed(frame.address + address.page_offset(), bytes.size());
    fill_tlb(address, frame, !holds_code);
    std::memcpy(frame.host + address.page_offset(), bytes.data(), bytes.size());
}

/// Devices and watched pages stay out of the TLB, so that each access to them is seen.
void Mmu::fill_tlb(LinearAddress address, const Frame& frame, bool for_writing)
{
    const auto is_here = [&](const Watchpoint& point) {
        return point.address.page() == address.page();
    };
    if (frame.host == nullptr || std::ranges::any_of(watchpoints_, is_here)) {
        return;
    }
    Entry& entry = entry_for(address);
    if (entry.read_tag == no_tag && filled_.size() < entries) {
        filled_.push_back(&entry);
    }
    entry = {tag(address), for_writing ? tag(address) : no_tag, frame};
}

void Mmu::check_watchpoints(LinearAddress address, u64 size, bool is_write)
{
    for (const Watchpoint& point : watchpoints_) {
        if ((is_write || point.on_reads) &&
            (point.address - address < size || address - point.address < point.size)) {
            hits_ |= point.dr6_bit;
            effects_.bits |= Effects::attention;
        }
    }
}

}  // namespace tracesim::x86
