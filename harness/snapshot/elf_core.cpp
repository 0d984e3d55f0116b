#include <elf.h>

#include <algorithm>
#include <array>

#include "harness/snapshot/dump.hpp"

// Cores as Linux and gdb's gcore write them. The registers are in the order of Linux's user_regs_struct.
namespace podlift::harness {
namespace {

struct Elf32 {
    using Header = Elf32_Ehdr;
    using Segment = Elf32_Phdr;
    using Word = u32;
    static constexpr u16 machine = EM_386;

    static std::optional<DumpedThread> thread_of(std::string_view status) {
        struct Registers {
            u32 ebx, ecx, edx, esi, edi, ebp, eax, ds, es, fs, gs, first_eax, eip, cs, eflags, esp, ss;
        };
        constexpr u64 id_offset = 24, registers_offset = 72;
        const auto saved = field_of<Registers>(status, registers_offset, "a thread's state");
        return DumpedThread{field_of<u32>(status, id_offset, "a thread's state"),
                            {saved.eax, saved.ecx, saved.edx, saved.ebx, saved.esp, saved.ebp, saved.esi, saved.edi,
                             saved.eip, Flags::unpack(saved.eflags)}};
    }
    static void read_fpu(std::string_view area, DumpedThread& thread) { read_fsave(area, thread); }
};

// Wine can run a 32-bit program inside a 64-bit process.
struct Elf64 {
    using Header = Elf64_Ehdr;
    using Segment = Elf64_Phdr;
    using Word = u64;
    static constexpr u16 machine = EM_X86_64;

    static std::optional<DumpedThread> thread_of(std::string_view status) {
        struct Register {
            u32 low, high;
        };
        struct Registers {
            Register r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, first_ax, ip, cs, flags, sp, ss;
            Register fs_base;
        };
        constexpr u64 id_offset = 32, registers_offset = 112;
        const auto saved = field_of<Registers>(status, registers_offset, "a thread's state");
        if (static_cast<u16>(saved.cs.low) != code_selector) return std::nullopt;
        return DumpedThread{.id = field_of<u32>(status, id_offset, "a thread's state"),
                            .cpu = {saved.ax.low, saved.cx.low, saved.dx.low, saved.bx.low, saved.sp.low, saved.bp.low,
                                    saved.si.low, saved.di.low, saved.ip.low, Flags::unpack(saved.flags.low)},
                            .thread_block = saved.fs_base.high == 0 ? saved.fs_base.low : 0};
    }
    static void read_fpu(std::string_view area, DumpedThread& thread) { read_fxsave(area, thread); }
};

// The note has a count, the size of a page, three words for each mapping, and then the names.
template <class Word>
void read_mapped_files(std::string_view note, std::vector<DumpedModule>& modules) {
    constexpr const char* what = "the list of mapped files";
    using Mapping = std::array<Word, 3>;
    const u64 count = std::min<u64>(field_of<Word>(note, 0, what), note.size());
    const std::string_view mappings = part_of(note, 2 * sizeof(Word), count * sizeof(Mapping), what);
    std::string_view names = note.substr(2 * sizeof(Word) + mappings.size());
    for (u64 i = 0; i < count; ++i) {
        const auto [begin, end, offset] = field_of<Mapping>(mappings, i * sizeof(Mapping), what);
        const std::string_view path = names.substr(0, names.find('\0'));
        names.remove_prefix(std::min(names.size(), path.size() + 1));
        const std::string name = file_name_in(path);
        if (modules.empty() || modules.back().name != name) modules.push_back({name, begin});
        modules.back().size = end - modules.back().address;
    }
}

// A thread's notes follow its NT_PRSTATUS.
template <class Elf>
void read_notes(std::string_view notes, Dump& dump) {
    const auto padded = [](u64 size) { return (size + 3) / 4 * 4; };
    bool is_in_thread = false;
    for (u64 offset = 0; offset + sizeof(Elf32_Nhdr) <= notes.size();) {
        const auto header = field_of<Elf32_Nhdr>(notes, offset, "a note");
        offset += sizeof header + padded(header.n_namesz);
        const std::string_view note = part_of(notes, offset, header.n_descsz, "a note");
        offset += padded(header.n_descsz);

        if (header.n_type == NT_PRSTATUS) {
            const std::optional<DumpedThread> thread = Elf::thread_of(note);
            if (thread) dump.threads.push_back(*thread);
            is_in_thread = thread.has_value();
        } else if (header.n_type == NT_FPREGSET && is_in_thread) {
            Elf::read_fpu(note, dump.threads.back());
        } else if ((header.n_type == NT_PRXFPREG || header.n_type == NT_X86_XSTATE) && is_in_thread) {
            read_fxsave(note, dump.threads.back());
        } else if (header.n_type == NT_FILE) {
            read_mapped_files<typename Elf::Word>(note, dump.modules);
        }
    }
}

} // namespace

template <class Elf>
void Dump::read_elf_core_as(std::string_view file) {
    using Segment = typename Elf::Segment;
    const auto header = field_of<typename Elf::Header>(file, 0, "the ELF header");
    if (header.e_type != ET_CORE) throw Error("it is a program or a library, and not a dump of a running process");
    if (header.e_machine != Elf::machine) throw Error("it is a dump of a process of another processor than x86");
    const std::string_view table = part_of(file, header.e_phoff, header.e_phnum * sizeof(Segment), "the segment table");
    u64 note_bytes = 0;
    for (u64 offset = 0; offset < table.size(); offset += sizeof(Segment)) {
        const auto segment = field_of<Segment>(table, offset, "the segment table");
        if (segment.p_filesz == 0) continue;
        if (segment.p_type == PT_LOAD) {
            add_memory(segment.p_vaddr, part_of(file, segment.p_offset, segment.p_filesz,
                                                fmt::format("the memory at {:#x}", segment.p_vaddr)));
        } else if (segment.p_type == PT_NOTE) {
            const std::string_view notes = part_of(file, segment.p_offset, segment.p_filesz, "the threads' state");
            note_bytes += notes.size();
            if (note_bytes > file.size()) throw Error("it is damaged: its notes overlap");
            read_notes<Elf>(notes, *this);
        }
    }
}

void Dump::read_elf_core(std::string_view file) {
    omits_clean_pages = true;
    if (field_of<u8>(file, EI_CLASS, "the ELF header") == ELFCLASS64) {
        read_elf_core_as<Elf64>(file);
    } else {
        read_elf_core_as<Elf32>(file);
    }
    sort_memory();
}

} // namespace podlift::harness
