#include "platform/process/memory/frames.hpp"

#include "platform/core/memory/mmu.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

namespace tracesim::process {
namespace {

constexpr u64 frames_per_slab = 4096;
constexpr u64 slab_size = frames_per_slab * page_size;
constexpr u64 most_frames_kept = (32 << 20) / page_size;
constexpr PhysicalAddress first_frame{u64{1} << 32};

}  // namespace

FramePool::FramePool(x86::Mmu& mmu) : mmu_(mmu)
{
    while (references_.size() <= zero_frame) {
        grow();
    }
}

FramePool::~FramePool()
{
    for (std::byte* slab : slabs_) {
        ::munmap(slab, slab_size);
    }
}

FrameNumber FramePool::grow()
{
    if (references_.size() % frames_per_slab == 0) {
        void* slab = ::mmap(nullptr, slab_size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (slab == MAP_FAILED) {
            throw std::runtime_error("the host has no more memory for the program");
        }
        ::madvise(slab, slab_size, MADV_HUGEPAGE);
        slabs_.push_back(static_cast<std::byte*>(slab));
    }
    references_.push_back(0);
    return static_cast<FrameNumber>(references_.size() - 1);
}

FrameNumber FramePool::copy(FrameNumber original)
{
    if (free_.empty()) {
        free_.push_back(grow());
    }
    const FrameNumber frame = free_.back();
    free_.pop_back();
    returned_to_host_ = std::min(returned_to_host_, free_.size());
    references_[frame] = 1;
    std::memcpy((*this)[frame].host, (*this)[original].host, page_size);
    return frame;
}

void FramePool::retain(FrameNumber frame)
{
    if (frame != zero_frame) {
        ++references_[frame];
    }
}

void FramePool::release(FrameNumber frame)
{
    if (frame != zero_frame && --references_[frame] == 0) {
        mmu_.frame_changed((*this)[frame].address, page_size);
        free_.push_back(frame);
        if (free_.size() - returned_to_host_ > most_frames_kept) {
            return_to_host();
        }
    }
}

// The guest may next want memory that is not the pool's, such as a shared mapping.
void FramePool::return_to_host()
{
    std::span frames = std::span(free_).subspan(returned_to_host_);
    std::ranges::sort(frames);
    while (!frames.empty()) {
        std::byte* const start = (*this)[frames.front()].host;
        std::size_t count = 1;
        while (count < frames.size() && (*this)[frames[count]].host == start + count * page_size) {
            ++count;
        }
        ::madvise(start, count * page_size, MADV_DONTNEED);
        frames = frames.subspan(count);
    }
    returned_to_host_ = free_.size();
}

bool FramePool::is_shared(FrameNumber frame) const
{
    return frame == zero_frame || references_[frame] > 1;
}

x86::Frame FramePool::operator[](FrameNumber frame) const
{
    return {first_frame + frame * page_size,
            slabs_[frame / frames_per_slab] + frame % frames_per_slab * page_size};
}

PageTable::PageTable(const PageTable& other)
    : pool_(other.pool_), leaves_(other.leaves_), size_(other.size_), peak_size_(size_)
{
    for (const auto& [index, leaf] : leaves_) {
        for (const FrameNumber frame : leaf.frames) {
            if (frame != no_frame) {
                pool_.retain(frame);
            }
        }
    }
}

PageTable::~PageTable()
{
    clear();
}

FrameNumber PageTable::operator[](u64 page) const
{
    const auto leaf = leaves_.find(page / leaf_size);
    return leaf == leaves_.end() ? no_frame : leaf->second.frames[page % leaf_size];
}

void PageTable::set(u64 page, FrameNumber frame)
{
    Leaf& leaf = leaves_[page / leaf_size];
    const FrameNumber old = std::exchange(leaf.frames[page % leaf_size], frame);
    if (old != no_frame) {
        pool_.release(old);
        return;
    }
    ++leaf.used;
    peak_size_ = std::max(peak_size_, ++size_);
}

template <class Receive>
void PageTable::extract(u64 first, u64 count, Receive receive)
{
    const u64 end = first + count;
    auto entry = leaves_.lower_bound(first / leaf_size);
    while (entry != leaves_.end() && entry->first * leaf_size < end) {
        Leaf& leaf = entry->second;
        const u64 base = entry->first * leaf_size;
        for (u64 page = std::max(first, base); page < std::min(end, base + leaf_size); ++page) {
            const FrameNumber frame = std::exchange(leaf.frames[page - base], no_frame);
            if (frame != no_frame) {
                --leaf.used;
                --size_;
                receive(page, frame);
            }
        }
        entry = leaf.used == 0 ? leaves_.erase(entry) : std::next(entry);
    }
}

void PageTable::clear(u64 first, u64 count)
{
    extract(first, count, [this](u64, FrameNumber frame) { pool_.release(frame); });
}

void PageTable::move(u64 from, u64 to, u64 count)
{
    extract(from, count, [&](u64 page, FrameNumber frame) { set(page - from + to, frame); });
}

}  // namespace tracesim::process
