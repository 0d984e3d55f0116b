#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lifter/isa/kind.hpp"
#include "lifter/isa/operand.hpp"

namespace podlift::lifter {

constexpr u32 max_instruction_length = 15;

// Where control goes after an instruction.
enum class Flow { next, jump, branch, call, ret, stop };

// Instructions that reach outside a flat user-mode process. Every engine gives them the same answer.
enum class Restriction {
    none,
    privileged,   // faults in user mode: hlt, cli, in, mov cr0...
    system_call,  // int n, sysenter, syscall
    system_state, // would show the host's descriptor tables: sgdt, sldt, lar...
};

enum class InstructionSet : u8 { pentium, mmx, pentium_pro, later };

enum class Prefix : u8 { none, lock, rep, repe, repne, es, cs, ss, ds, fs, gs };

// How an instruction is spelt.
struct Encoding {
    enum class Map : u8 { one_byte, two_byte, other };
    struct ModRm {
        u8 mod = 0, reg = 0, rm = 0;
    };
    // The bytes of an immediate or a displacement. It has no bits if there is none.
    struct Field {
        u8 offset = 0;
        u8 bits = 0;
        u32 value = 0;
    };

    std::array<u8, max_instruction_length> bytes{};
    u8 prefix_count = 0;
    u16 prefixes_in_effect = 0; // a bit for each Prefix
    Map map = Map::one_byte;
    u8 opcode = 0;
    ModRm modrm;
    bool has_modrm = false, accepts_lock = false, accepts_segment = false;
    Field displacement;
    std::array<Field, 2> immediates;
};

// Masks of EFLAGS, as the manual lists them for a mnemonic. flag_effect corrects them for one instruction.
struct ListedFlags {
    u32 tested = 0, computed = 0, constant = 0, undefined = 0;
};

// One instruction as a Pentium Pro with MMX decodes it.
struct Operation {
    Address address = 0;
    u8 length = 0;
    Kind kind = Kind::other;
    Category category = Category::other;
    InstructionSet set = InstructionSet::later;
    std::optional<Condition> condition; // of jcc, setcc, cmovcc and fcmovcc
    u16 mnemonic = 0;                   // a number for its name, to compare and to hash
    u8 operand_width = 0, address_width = 0;
    bool is_far = false, is_privileged = false;
    bool has_io_privilege = false; // It runs where cli, sti, in and out are allowed.
    u8 visible_count = 0;
    std::vector<Operand> operands; // the visible ones first
    ListedFlags listed_flags;
    Encoding encoding;

    Address next() const { return address + length; }
    std::span<const u8> bytes() const { return {encoding.bytes.data(), length}; }
    std::span<const Operand> visible() const { return {operands.data(), visible_count}; }
    const Operand* visible_memory() const; // or null
    bool has(Prefix prefix) const { return (encoding.prefixes_in_effect >> static_cast<int>(prefix) & 1) != 0; }

    Flow flow() const;
    std::optional<Address> direct_target() const;
    Restriction restriction() const;
    bool is_supported() const { return set != InstructionSet::later; }
    bool is_mmx() const { return set == InstructionSet::mmx; }
    bool is_x87() const; // an opcode from D8 to DF, or fwait
    bool is_string() const { return category == Category::string; }
    bool is_repeated() const; // a string instruction under F2 or F3
    bool is_shift_or_rotate() const { return category == Category::shift || category == Category::rotate; }
    bool is_port_access() const { return category == Category::port; }
    bool needs_io_privilege() const { return is_port_access() || kind == Kind::cli || kind == Kind::sti; }
    bool is_division() const { return kind == Kind::div || kind == Kind::idiv; }
    bool is_counted_branch() const { return category == Category::branch && kind != Kind::jcc; } // loop, jecxz
    bool saves_flags() const { return kind == Kind::pushf; }
    bool restores_flags() const { return kind == Kind::popf; }
    bool is_padding() const;           // nop, `mov eax, eax` or `lea eax, [eax]`
    bool ignores_its_operands() const; // xor, sub or sbb of a register and itself
    bool stores_through_cs() const;
    Register written_segment() const; // or none

    // Whether x87 arithmetic leaves its result in the st(i) that it names, rather than in st0.
    bool computes_into_named_register() const;
    // The register of bt, bts, btr or btc whose value also moves the address; else none.
    Register bit_number() const;
    // Where the operand is accessed, in terms of the registers before the instruction, but for bit_number.
    MemoryPlace accessed_place(const Operand& operand) const;

    // Both are in Intel syntax.
    std::string_view name() const;
    std::string text() const;
};

// Nothing if the bytes are no instruction, or end inside one.
std::optional<Operation> decode(std::span<const u8> bytes, Address address, bool has_io_privilege = false);

// These include the names of later processors.
std::vector<std::string> all_mnemonic_names();
std::vector<std::string> all_register_names();

} // namespace podlift::lifter
