#include "platform/pc/devices/guest_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <stdexcept>

namespace tracesim::pc {

GuestMemory::GuestMemory(u64 size)
{
    void* const start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        throw std::bad_alloc();
    }
    ::madvise(start, size, MADV_HUGEPAGE);
    bytes_ = {static_cast<std::byte*>(start), size};
}

GuestMemory::~GuestMemory()
{
    ::munmap(bytes_.data(), size());
}

void GuestMemory::write(PhysicalAddress address, std::span<const std::byte> data)
{
    if (!holds(address, data.size())) {
        throw std::out_of_range("a loader wrote beyond the guest's memory");
    }
    std::ranges::copy(data, bytes_.subspan(address.value).begin());
}

void GuestMemory::clear()
{
    ::madvise(bytes_.data(), size(), MADV_DONTNEED);
}

}  // namespace tracesim::pc
