#include "platform/core/decode/block_cache.hpp"

#include "platform/core/decode/decoder.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

namespace tracesim::x86 {

namespace {

constexpr std::size_t max_instructions = 400 * 1024;
constexpr std::size_t max_blocks = 128 * 1024;

/// The interpreter runs a whole block if its end lies past a limit on steps, so blocks are cut.
constexpr std::size_t longest_block = 64;

/// Translating a block costs about as much as interpreting it this many times.
constexpr u64 hot_threshold = 100;
/// Each wasted translation doubles the wait for the next, up to so many times.
constexpr u8 max_doublings = 3;

/// A block's origin, and the linear address of its first byte.
using Key = std::pair<u64, u64>;

/// The bytes of one frame that one block was decoded from.
struct Extent {
    Key block;
    u64 begin = 0;
    u64 end = 0;
};

/// A bit for each 64th of a frame that the bytes touch.
u64 lines_of(u64 begin, u64 end)
{
    const u64 first = begin / cache_line_size;
    const u64 last = (end - 1) / cache_line_size;
    return (~u64{0} << first) & (~u64{0} >> (63 - last));
}

struct CodeFrame {
    u64 lines = 0;  ///< Lets a write to data that shares the frame pass without a search.
    std::vector<Extent> extents;
};

}  // namespace

void no_host_code() {}

struct BlockCache::Index {
    boost::unordered_flat_map<Key, Block*> blocks;
    boost::unordered_flat_map<u64, CodeFrame> frames;

    void add_extent(Mmu& mmu, Key block, PhysicalAddress start, u64 size)
    {
        CodeFrame& frame = frames[start.page().value];
        if (frame.extents.empty()) {
            mmu.protect_code(start.page());
        }
        const Extent extent{block, start.page_offset(), start.page_offset() + size};
        frame.extents.push_back(extent);
        frame.lines |= lines_of(extent.begin, extent.end);
    }
};

BlockCache::BlockCache(Mmu& mmu, Effects& effects, const DecodeMode& mode,
                       const TimingConfig& timing)
    : mmu_(mmu), effects_(effects), mode_(mode), timing_(timing), index_(std::make_unique<Index>())
{
    instructions_.reserve(max_instructions);
    bytes_.reserve(max_instructions * longest_instruction);
    blocks_.reserve(max_blocks);
}

BlockCache::~BlockCache() = default;

bool BlockCache::invalidate_range(PhysicalAddress address, u64 size)
{
    const auto found = index_->frames.find(address.page().value);
    if (found == index_->frames.end()) {
        return false;
    }
    CodeFrame& frame = found->second;
    const u64 begin = address.page_offset();
    const u64 end = begin + size;
    if (size == 0 || (frame.lines & lines_of(begin, end)) == 0) {
        return true;
    }
    frame.lines = 0;
    std::erase_if(frame.extents, [&](const Extent& extent) {
        if (extent.end <= begin || end <= extent.begin) {
            frame.lines |= lines_of(extent.begin, extent.end);
            return false;
        }
        if (const auto entry = index_->blocks.find(extent.block); entry != index_->blocks.end()) {
            u8& wasted = wasted_translations_[extent.block.second % wasted_translations_.size()];
            if (entry->second->code != &no_host_code) {
                dropped_code_.push_back(entry->second->code);
                wasted = std::min<u8>(wasted + 1, max_doublings);
            }
            index_->blocks.erase(entry);
        }
        jump_cache_entry(LinearAddress{extent.block.second}) = JumpCacheEntry{};
        ++drops_;
        effects_.bits |= Effects::attention;
        return true;
    });
    if (frame.extents.empty()) {
        index_->frames.erase(found);
        return false;
    }
    return true;
}

void BlockCache::mappings_changed()
{
    ++mappings_;
    effects_.bits |= Effects::attention;
}

void BlockCache::set_breakpoints(std::set<LinearAddress> addresses)
{
    if (addresses == breakpoints_) {
        return;
    }
    breakpoints_ = std::move(addresses);
    // The instructions stay where they are, since one of them is running.
    *index_ = Index{};
    jump_cache_.fill(JumpCacheEntry{});
    mappings_changed();
}

void BlockCache::set_translation(Block& block, HostCode code)
{
    block.code = code;
    jump_cache_entry(block.first->address).code = code;
}

void BlockCache::drop_translations()
{
    dropped_code_.clear();
    for (Block& block : blocks_) {
        if (std::exchange(block.code, &no_host_code) != &no_host_code) {
            block.runs_until_hot = runs_until_hot(block.first->address);
        }
    }
    for (JumpCacheEntry& cached : jump_cache_) {
        cached.code = &no_host_code;
    }
}

u64 BlockCache::runs_until_hot(LinearAddress address) const
{
    return hot_threshold << wasted_translations_[address.value % wasted_translations_.size()];
}

Block& BlockCache::find_slow(LinearAddress address)
{
    if (supplier_ != nullptr) {
        supplied_.first = supplier_->next();
        return supplied_;
    }
    const bool is_breakpoint = has_breakpoint_at(address);
    if (is_breakpoint && !std::exchange(passes_breakpoint_, false)) {
        throw BreakpointReached{};
    }
    const Frame frame = mmu_.fetch(address);
    JumpCacheEntry& cached = jump_cache_entry(address);
    if (cached.address == address && cached.block != nullptr &&
        cached.block->origin == origin_of(frame) && !cached.block->next_frame) {
        cached.context = context();
        return *cached.block;
    }
    if (instructions_.size() + page_size > max_instructions || blocks_.size() == max_blocks) {
        flush();
    }
    const Key key{origin_of(frame), address.value};
    const auto found = index_->blocks.find(key);
    Block* block = found == index_->blocks.end() ? nullptr : found->second;
    if (block == nullptr || (block->next_frame &&
                             block->next_frame != mmu_.fetch(address.page() + page_size).address)) {
        block = &build(address, frame);
        index_->blocks[key] = block;
    }
    if (!is_breakpoint) {
        cached = {address, context(), block, block->code};
    }
    return *block;
}

Block& BlockCache::build(LinearAddress address, const Frame& frame)
{
    const std::span<const std::byte> page{frame.host, page_size};
    const std::size_t first = instructions_.size();
    const u64 begin = address.page_offset();
    u64 end = begin;
    while (const auto instruction =
               decode(page.subspan(end), address.page() + end, mode_, timing_)) {
        end += instruction->length;
        append(*instruction, frame.address + (end - 1), instructions_.size() == first);
        if ((instruction->effects & Effects::ends_block) != 0 || end == page_size ||
            (instructions_.size() - first >= longest_block && !instruction->cost.fuses) ||
            has_breakpoint_at(address.page() + end)) {
            break;
        }
    }
    if (end == begin) {
        return build_across_pages(address, frame);
    }
    instructions_.back().effects |= Effects::ends_block;
    const PhysicalAddress start = frame.address + begin;
    index_->add_extent(mmu_, {origin_of(frame), address.value}, start, end - begin);
    return add_block(first, frame, page.subspan(begin, end - begin));
}

Block& BlockCache::build_across_pages(LinearAddress address, const Frame& frame)
{
    const u64 head = page_size - address.page_offset();
    std::array<std::byte, longest_instruction> bytes{};
    std::copy_n(frame.host + address.page_offset(), head, bytes.begin());
    const Frame next = mmu_.fetch(address + head);
    std::copy_n(next.host, bytes.size() - head, bytes.begin() + static_cast<std::ptrdiff_t>(head));

    append(decode(bytes, address, mode_, timing_).value(), next.address, true);
    instructions_.back().effects |= Effects::ends_block;
    const PhysicalAddress start = frame.address + address.page_offset();
    index_->add_extent(mmu_, {origin_of(frame), address.value}, start, head);
    index_->add_extent(mmu_, {origin_of(frame), address.value}, next.address, bytes.size() - head);
    Block& block = add_block(instructions_.size() - 1, frame, bytes);
    block.next_frame = next.address;
    return block;
}

Block& BlockCache::add_block(std::size_t first, const Frame& frame,
                             std::span<const std::byte> bytes)
{
    Block& block = blocks_.emplace_back(
        Block{.first = &instructions_[first],
              .bytes = &*bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()),
              .origin = origin_of(frame),
              .static_counts = static_counts_from(&instructions_[first])});
    // A block at a breakpoint is never in the jump cache, so its translation could not be entered.
    if (!has_breakpoint_at(block.first->address) && !mode_.has(DecodeMode::code_32_bit)) {
        block.runs_until_hot = runs_until_hot(block.first->address);
    }
    return block;
}

void BlockCache::append(Instruction instruction, PhysicalAddress last_byte, bool first)
{
    instruction.line = static_cast<u32>(last_byte.value / cache_line_size);
    if (first || instruction.window() != instructions_.back().window() ||
        instruction.line != instructions_.back().line) {
        instruction.effects |= Effects::new_window;
    }
    if (!first) {
        instruction.follow(instructions_.back());
    }
    instructions_.push_back(instruction);
}

void BlockCache::flush()
{
    instructions_.clear();
    bytes_.clear();
    blocks_.clear();
    *index_ = Index{};
    jump_cache_.fill(JumpCacheEntry{});
    ++mappings_;
}

}  // namespace tracesim::x86
