#include "platform/core/translate/code_buffer.hpp"

#include "platform/core/translate/block_code.hpp"

#include <sys/mman.h>

namespace tracesim::x86 {

namespace {

constexpr u64 buffer_size = 64 << 20;
constexpr u64 block_alignment = 16;

/// From there, calls to the simulator's functions can be direct. To mmap it is only a hint.
void* near_our_code()
{
    return reinterpret_cast<void*>((reinterpret_cast<u64>(&no_host_code) / buffer_size - 4) *
                                   buffer_size);
}

}  // namespace

HostCode CodeBuffer::place(const auto& write)
{
    Emitter emitter(context_, routines_, free_);
    write(emitter);
    const auto [common, rare] = emitter.finish();
    if (std::ssize(common) > start_ + buffer_size / 2 - free_.common ||
        std::ssize(rare) > start_ + buffer_size - free_.rare) {
        return nullptr;
    }
    std::ranges::copy(common, free_.common);
    free_.rare = std::ranges::copy(rare, free_.rare).out;
    const u64 room = (common.size() + block_alignment - 1) / block_alignment * block_alignment;
    return reinterpret_cast<HostCode>(std::exchange(free_.common, free_.common + room));
}

CodeBuffer::CodeBuffer(const TranslationContext& context, const Helpers& helpers)
    : context_(context)
{
    void* const memory = mmap(near_our_code(), buffer_size, PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED) {
        madvise(memory, buffer_size, MADV_HUGEPAGE);
        start_ = static_cast<u8*>(memory);
        free_ = {start_, start_ + buffer_size / 2};
        place([&](Emitter& emitter) { write_routines(emitter, helpers, routines_); });
    }
}

CodeBuffer::~CodeBuffer()
{
    if (is_usable()) {
        munmap(start_, buffer_size);
    }
}

HostCode CodeBuffer::add(const Block& block)
{
    return place([&](Emitter& emitter) { write_block(emitter, block, stretches_); });
}

void CodeBuffer::link(u8* jump, HostCode target)
{
    Link link{.displacement = jump + 1};
    const auto distance =
        static_cast<u32>(reinterpret_cast<u8*>(target) - (link.displacement + sizeof(u32)));
    std::memcpy(&link.unlinked, link.displacement, sizeof(u32));
    std::memcpy(link.displacement, &distance, sizeof(u32));
    links_.emplace(target, link);
}

void CodeBuffer::unlink(HostCode target)
{
    for (auto [each, end] = links_.equal_range(target); each != end; ++each) {
        std::memcpy(each->second.displacement, &each->second.unlinked, sizeof(u32));
    }
    links_.erase(target);
}

}  // namespace tracesim::x86
