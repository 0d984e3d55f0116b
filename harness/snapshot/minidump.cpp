#include <boost/locale/encoding_utf.hpp>

#include <map>

#include "harness/snapshot/dump.hpp"
#include "harness/snapshot/minidump_format.hpp"

namespace podlift::harness {
namespace {

using namespace minidump;

constexpr u64 max_name_bytes = 0x10000, max_list_items = 100'000;

std::string_view part_at(std::string_view file, Location location, std::string_view what) {
    return part_of(file, location.offset, location.size, what);
}

// Some writers put four bytes of padding after the count.
template <class Item>
std::vector<Item> list_in(std::string_view stream, std::string_view what) {
    if (stream.empty()) return {};
    const u64 count = field_of<u32>(stream, 0, what);
    if (count > max_list_items) throw Error("{} is over the limit of {} items", what, max_list_items);
    const u64 start = stream.size() == 8 + count * sizeof(Item) ? 8 : 4;
    std::vector<Item> items;
    for (u64 i = 0; i < count; ++i) items.push_back(field_of<Item>(stream, start + i * sizeof(Item), what));
    return items;
}

std::string name_at(std::string_view file, u64 offset) {
    const u64 size = std::min<u64>(field_of<u32>(file, offset, "a module's name"), max_name_bytes);
    std::u16string name(size / 2, u'\0');
    part_of(file, offset + 4, size, "a module's name").copy(reinterpret_cast<char*>(name.data()), 2 * name.size());
    constexpr std::size_t longest_file_name = 255;
    return file_name_in(boost::locale::conv::utf_to_utf<char>(name)).substr(0, longest_file_name);
}

std::string_view text_of(const auto& area) { return {area.data(), area.size()}; }

void take_context(const Context32& context, DumpedThread& thread) {
    thread.cpu = {context.eax, context.ecx, context.edx, context.ebx, context.esp,
                  context.ebp, context.esi, context.edi, context.eip, Flags::unpack(context.eflags)};
    if ((context.parts & Context32::has_fsave) != 0) read_fsave(text_of(context.fsave), thread);
    if ((context.parts & Context32::has_fxsave) != 0 && !thread.has_fpu) read_fxsave(text_of(context.fxsave), thread);
}

DumpedThread thread_of_x86(const Thread& listed, std::string_view context) {
    // Windows 95 and NT 4 end the context before the area of fxsave.
    std::string whole(part_of(context, 0, offsetof(Context32, fxsave), "a thread's context"));
    whole += context.substr(whole.size(), sizeof(Context32));
    whole.resize(sizeof(Context32));
    DumpedThread thread{.id = listed.id, .thread_block = static_cast<Address>(listed.environment_block)};
    take_context(field_of<Context32>(whole, 0, "a thread's context"), thread);
    return thread;
}

// A thread that was stopped in 32-bit code has that state in its own context. One that was in a system call has
// left it in memory. The x87 is the same for both halves of a thread.
std::optional<DumpedThread> thread_of_wow64(const Thread& listed, std::string_view own_context, const Dump& dump) {
    const auto context = field_of<Context64>(own_context, 0, "a thread's context");
    const u64 block = listed.environment_block;
    DumpedThread thread{.id = listed.id, .thread_block = dump.value_at<Address>(block).value_or(0)};
    if (context.cs == code_selector) {
        for (unsigned i = 0; i < 8; ++i) thread.cpu.*general_registers[i].member = context.registers[i];
        thread.cpu.eip = context.rip;
        thread.cpu.flags = Flags::unpack(context.eflags);
    } else {
        const u64 slot = dump.value_at<u64>(block + wow64_slot_offset).value_or(0);
        const auto saved = dump.value_at<Context32>(slot + wow64_context_offset);
        if (slot == 0 || !saved) return std::nullopt;
        take_context(*saved, thread);
    }
    if ((context.parts & Context64::has_fxsave) != 0) read_fxsave(text_of(context.fxsave), thread);
    return thread;
}

} // namespace

void Dump::read_minidump(std::string_view file) {
    const auto header = field_of<Header>(file, 0, "the header");
    std::map<Stream, std::string_view> streams;
    for (u64 i = 0; i < header.stream_count; ++i) {
        const auto entry =
            field_of<DirectoryEntry>(file, header.directory_offset + i * sizeof(DirectoryEntry), "the directory");
        if (entry.stream >= Stream::threads && entry.stream <= Stream::full_memory)
            streams.try_emplace(entry.stream, part_at(file, entry.location, "a stream"));
    }

    if (const std::string_view stream = streams[Stream::full_memory]; !stream.empty()) {
        const auto list = field_of<FullMemoryList>(stream, 0, "the list of memory");
        for (u64 i = 0, offset = list.offset; i < list.count; ++i) {
            const auto range = field_of<FullMemory>(stream, sizeof list + i * sizeof(FullMemory), "the list of memory");
            add_memory(range.address, part_of(file, offset, range.size, "the memory"));
            offset += range.size;
        }
    }
    for (const Memory& range : list_in<Memory>(streams[Stream::memory], "the list of memory"))
        add_memory(range.address, part_at(file, range.location, "the memory"));
    sort_memory();

    for (const Module& module : list_in<Module>(streams[Stream::modules], "the list of modules"))
        modules.push_back({name_at(file, module.name_offset), module.address, module.size});

    const std::string_view system = streams[Stream::system], exception = streams[Stream::exception];
    const auto architecture = system.empty() ? Architecture::x86 : field_of<Architecture>(system, 0, "the system");
    if (architecture != Architecture::x86 && architecture != Architecture::amd64)
        throw Error("it is a dump of a process of another processor than x86");
    // The list has a thread that raised an exception as it was later, inside the code that wrote the dump.
    const auto raised = exception.empty() ? Exception() : field_of<Exception>(exception, 0, "the exception");
    for (const Thread& listed : list_in<Thread>(streams[Stream::threads], "the list of threads")) {
        const bool has_raised = raised.context.size != 0 && raised.thread == listed.id;
        const std::string_view context = part_at(file, has_raised ? raised.context : listed.context, "a context");
        if (context.empty()) continue;
        if (architecture == Architecture::x86 || context.size() == sizeof(Context32)) {
            threads.push_back(thread_of_x86(listed, context));
        } else if (const auto thread = thread_of_wow64(listed, context, *this)) {
            threads.push_back(*thread);
        }
    }
}

} // namespace podlift::harness
