#pragma once

#include "platform/core/memory/translator.hpp"

#include <sys/mman.h>

#include <new>

namespace tracesim::x86 {

/// For the large tables that every instruction looks into. In small pages, they would miss in the
/// host's TLB more often than in its caches.
template <class T>
struct HugePageAllocator {
    using value_type = T;

    T* allocate(std::size_t count)
    {
        const std::size_t alignment = alignment_for(count);
        const std::size_t size = (count * sizeof(T) + alignment - 1) / alignment * alignment;
        void* const memory = ::operator new(size, std::align_val_t{alignment});
        if (alignment == huge_page_size) {
            ::madvise(memory, size, MADV_HUGEPAGE);
        }
        return static_cast<T*>(memory);
    }

    void deallocate(T* memory, std::size_t count)
    {
        ::operator delete(memory, std::align_val_t{alignment_for(count)});
    }

    bool operator==(const HugePageAllocator&) const = default;

private:
    static std::size_t alignment_for(std::size_t count)
    {
        constexpr std::size_t host_line = 64;
        return count * sizeof(T) >= huge_page_size / 4 ? huge_page_size : host_line;
    }
};

}  // namespace tracesim::x86
