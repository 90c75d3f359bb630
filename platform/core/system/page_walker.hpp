#pragma once

#include "platform/core/state/cpu.hpp"
#include "platform/core/system/board.hpp"

#include <bitset>

namespace tracesim::x86 {

/// Four-level paging, with 2 MiB and 1 GiB pages, NX, and the accessed and dirty bits.
class PageWalker final : public Translator {
public:
    PageWalker(Cpu& cpu, Board& board) : cpu_(cpu), board_(board) {}

    Frame translate(const TranslationRequest& request) override;
    void read_device(PhysicalAddress address, std::span<std::byte> bytes) override;
    void write_device(PhysicalAddress address, std::span<const std::byte> bytes) override;
    u64 page_size_at(LinearAddress address) const override;

    /// Where ring 0 would find the address now, if it may do that there. It changes nothing.
    std::optional<PhysicalAddress> look_up(LinearAddress address, Access access) const;

private:
    static constexpr unsigned levels = 4;

    struct Walk {
        std::optional<u32> error_code;
        PhysicalAddress frame;
        unsigned level = 0;  ///< Of the last entry; 0 is a 4 KiB page.
        std::array<std::byte*, levels> entries{};
    };

    Walk walk(const TranslationRequest& request) const;

    Cpu& cpu_;
    Board& board_;
    /// The soft TLB holds a large page in pieces. These tell, by a hash of the address, where it
    /// may have any.
    std::bitset<4096> may_be_large_;
    std::bitset<4096> may_be_huge_;
};

}  // namespace tracesim::x86
