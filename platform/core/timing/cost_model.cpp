#include "platform/core/timing/cost_model.hpp"

#include "model/profiles/core_parameters.hpp"
#include "platform/core/timing/execution_class.hpp"
#include "platform/core/timing/fusion.hpp"

#include <algorithm>
#include <optional>

namespace tracesim::x86 {

namespace {

/// The stack engine keeps the implied updates of RSP off the critical path.
std::optional<u8> dependency_of(ZydisRegister name, bool implied)
{
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64) {
        if (implied && whole == ZYDIS_REGISTER_RSP) {
            return std::nullopt;
        }
        return ZydisRegisterGetId(whole);
    }
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_MMX:
        return dependency::first_vector + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_X87:
        return dependency::x87_stack;
    default:
        return std::nullopt;
    }
}

/// Takes the first free place, if there is one. Operands come in order of importance.
template <std::size_t size>
void add(std::array<u8, size>& places, std::optional<u8> dependency, u8 unused)
{
    const auto free = std::ranges::find(places, unused);
    if (dependency && free != places.end() && std::ranges::count(places, *dependency) == 0) {
        *free = *dependency;
    }
}

void note_stack_use(Cost& cost, const Decoded& decoded, unsigned n)
{
    const ZydisDecodedOperand& operand = decoded.operands[n];
    const bool is_register = operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
    if ((is_register || decoded.is_memory(n)) &&
        dependency_of(is_register ? operand.reg.value : operand.mem.base, false) ==
            dependency::stack_pointer) {
        const bool implied = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        cost.moves_stack = cost.moves_stack || implied;
        cost.names_stack = cost.names_stack || !implied;
    }
}

MemoryUse add_operands(Cost& cost, const Decoded& decoded)
{
    constexpr unsigned widest_access = 32;
    MemoryUse use;
    for (unsigned n = 0; n < decoded.zydis.operand_count; ++n) {
        const ZydisDecodedOperand& operand = decoded.operands[n];
        const bool implied = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        const bool reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        note_stack_use(cost, decoded, n);
        if (decoded.is_memory(n)) {
            if (operand.size <= widest_access * 8 && operand.size != 0) {
                cost.access_size = static_cast<u8>((operand.size + 7) / 8);
            }
            for (const ZydisRegister part : {operand.mem.base, operand.mem.index}) {
                if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
                    add_input(cost, dependency_of(part, implied));
                } else {
                    add_address_input(cost, dependency_of(part, implied));
                }
            }
            use.loads |= reads;
            use.stores |= writes;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const auto dependency = dependency_of(operand.reg.value, implied);
            // SQRTSD and its like keep the rest of their register, and so wait for it.
            const bool is_part_of_xmm =
                ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_XMM &&
                operand.size < 128 && !decoded.is_vex();
            const bool merges = is_part_of_xmm || operand.size < 32 ||
                                (operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0;
            if (reads || merges) {
                add_input(cost, dependency);
            }
            if (writes) {
                add_output(cost, dependency);
            }
        }
    }
    return use;
}

void add_flags(Cost& cost, const Decoded& decoded)
{
    const ZydisAccessedFlags* const flags = decoded.zydis.cpu_flags;
    if (flags == nullptr) {
        return;
    }
    if ((flags->tested & rflags::status) != 0) {
        add_input(cost, dependency::flags);
    }
    if (((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & rflags::status) !=
        0) {
        add_output(cost, dependency::flags);
    }
}

bool is_zero_idiom(const Decoded& decoded)
{
    const unsigned first = decoded.is_vex() ? 1 : 0;
    return decoded.is_one_of({ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_PXOR,
                              ZYDIS_MNEMONIC_XORPS, ZYDIS_MNEMONIC_XORPD, ZYDIS_MNEMONIC_VPXOR,
                              ZYDIS_MNEMONIC_VXORPS, ZYDIS_MNEMONIC_VXORPD}) &&
           decoded.width(0) >= 32 && decoded.register_class(0) != ZYDIS_REGCLASS_INVALID &&
           decoded.register_class(first) == decoded.register_class(first + 1) &&
           decoded.operands[first].reg.value == decoded.operands[first + 1].reg.value;
}

/// 66H makes an immediate of 32 bits one of 16.
Decoding decoding_of(const Decoded& decoded)
{
    const ZydisDecodedInstruction& zydis = decoded.zydis;
    const unsigned escapes = decoded.is_vex() ? 0 : std::min<unsigned>(zydis.opcode_map, 2);
    return {.opcode_offset = static_cast<u8>(zydis.raw.prefix_count + escapes),
            .has_length_changing_prefix =
                decoded.has(ZYDIS_ATTRIB_HAS_OPERANDSIZE) && zydis.raw.imm[0].size == 16};
}

Ticks address_delay_of(const Decoded& decoded, const TimingConfig& config)
{
    constexpr u64 small_offsets = 2048;
    const Ticks penalty = config.indexed_load_penalty * ticks_per_cycle;
    const bool is_simple = decoded.instruction.index == no_register &&
                           decoded.instruction.displacement < small_offsets;
    return is_simple ? std::min(penalty, ticks_per_cycle - computed_mark) : penalty;
}

void set_execution(Cost& cost, const ExecutionClass& execution, MemoryUse use, MicroFusion fusion,
                   const TimingConfig& config)
{
    // A load shares a slot with the operation on it, and a store's address one with its data.
    const u64 micro_ops = execution.micro_ops + (use.loads ? 1 : 0) + (use.stores ? 2 : 0);
    const u64 fused = std::max<u64>(execution.micro_ops, use.loads ? 1 : 0) + (use.stores ? 1 : 0);
    const u64 unfused = std::min(micro_ops, fused + 1);
    const u64 slots = fusion == MicroFusion::always ? fused : unfused;
    const bool is_plain_load = use.loads && execution.micro_ops == 0;
    cost.ports = execution.ports;
    cost.ordering = execution.ordering;
    cost.occupancy = static_cast<u32>(execution.ports == Ports::alu
                                          ? execution.micro_ops * interval_of(config.alu_ports)
                                          : execution.occupancy);
    cost.latency =
        static_cast<u32>(execution.latency * ticks_per_cycle + (is_plain_load ? 0 : computed_mark));
    cost.slots = static_cast<u16>(slots * config.ticks_per_slot());
    cost.micro_ops = static_cast<u8>(micro_ops);
    cost.fused_pairs = (micro_ops - slots) & 0b11;
    cost.shared_micro_ops = (execution.ports <= Ports::ports015 ? execution.micro_ops : 0) & 0x3f;
    cost.decoding.micro_ops = static_cast<u8>(fusion == MicroFusion::never ? unfused : fused);
}

/// The pair's one operation is counted with the jump, although this instruction takes its slot.
void fuse(Cost& cost)
{
    cost.fuses = true;
    --cost.micro_ops;
}

}  // namespace

Cost cost_of(const Decoded& decoded, std::span<const std::byte> following,
             const TimingConfig& config)
{
    using parameter::Which;
    Cost cost = Cost::independent();
    MemoryUse use;
    if (decoded.zydis.mnemonic != ZYDIS_MNEMONIC_NOP) {
        use = add_operands(cost, decoded);
        add_flags(cost, decoded);
    }
    const bool is_indexed = decoded.instruction.index != no_register;
    cost.address_delay = static_cast<u16>(address_delay_of(decoded, config));
    cost.stores_on_load_port = config.stores_on_load_ports == Which::all ||
                               (config.stores_on_load_ports == Which::some && is_indexed);
    cost.is_hint = decoded.zydis.meta.category == ZYDIS_CATEGORY_PREFETCH ||
                   decoded.zydis.meta.category == ZYDIS_CATEGORY_PREFETCHWT1;
    cost.counts_parts = config.counts_string_parts;
    cost.decoding = decoding_of(decoded);
    note_float_work(cost, decoded);

    ExecutionClass execution = execution_class(decoded, config);
    if (is_zero_idiom(decoded)) {
        cost.inputs.fill(dependency::always_ready);
        execution = renamed;
    } else if (execution.ports == Ports::none && (use.loads || use.stores)) {
        execution.micro_ops = 0;  // A plain load or store.
    }
    set_execution(cost, execution, use, micro_fusion_of(decoded, config), config);
    if (fuses_with(decoded, following, config)) {
        fuse(cost);
    }
    return cost;
}

void set_simple_execution(Cost& cost, bool computes, MemoryUse use, const TimingConfig& config)
{
    set_execution(cost, computes ? alu(1) : ExecutionClass{Ports::none, 0, 0, 0}, use,
                  MicroFusion::always, config);
}

void add_input(Cost& cost, std::optional<u8> dependency)
{
    add(cost.inputs, dependency, dependency::always_ready);
}

void add_address_input(Cost& cost, std::optional<u8> dependency)
{
    add(cost.address_inputs, dependency, dependency::always_ready);
}

void add_output(Cost& cost, std::optional<u8> dependency)
{
    add(cost.outputs, dependency, dependency::never_read);
}

}  // namespace tracesim::x86
