#include "harness/cases/case_file.hpp"
#include "harness/cases/case_json.hpp"
#include "harness/cases/layout.hpp"
#include "harness/cases/portable_math.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"
#include "x87/words.hpp"

namespace podlift::harness {

namespace {

using Json = nlohmann::json;

void check_extent(const FileValue& value, Address address, u64 size) {
    if (address + size > 0x100000000 - page_size) value.fail("runs past the end of memory");
}

Region to_region(const FileValue& value) {
    value.allow_keys({"address", "size", "writable", "junk"});
    const auto address = value["address"].number<Address>(), size = value["size"].number<u32>();
    if (size == 0 || size > Layout::window_size) value["size"].fail("must be from 1 byte to 1 GiB");
    check_extent(value, address, size);
    Region region = pages_around(address, size);
    region.junk = value["junk"].number_or<u64>(0);
    region.writable = value["writable"].truth_or(true);
    return region;
}

Bytes bytes_in_file(const FileValue& patch) {
    const FileValue name = patch["file"];
    const std::filesystem::path relative = name.text();
    if (patch.folder() == nullptr) name.fail("is only for fixtures");
    if (relative.is_absolute() || std::ranges::count(relative, "..") > 0) name.fail("must lie in the fixture's folder");
    const std::string contents = read_file(*patch.folder() / relative);
    if (patch["sha256"].present() && patch["sha256"].text() != sha256(contents))
        name.fail(fmt::format("is damaged: {} does not have its sha256", relative.string()));
    const auto offset = patch["offset"].number_or<u64>(0);
    if (offset > contents.size()) patch["offset"].fail(fmt::format("is past the file's {} bytes", contents.size()));
    const auto size = patch["size"].number_or<u64>(contents.size() - offset);
    if (size > contents.size() - offset)
        patch["size"].fail(fmt::format("is past the file's {} bytes", contents.size()));
    const std::string_view part = std::string_view(contents).substr(offset, size);
    return {part.begin(), part.end()};
}

FrameShape to_frame(const FileValue& value) {
    value.allow_keys({"width", "height", "format", "pitch"});
    const auto width = value["width"].number<u32>(), height = value["height"].number<u32>();
    const auto pitch = value["pitch"].present() ? std::optional(value["pitch"].number<u32>()) : std::nullopt;
    const std::string format = value["format"].text();
    try {
        return frame_shape(width, height, format, pitch);
    } catch (const Error& error) {
        value.fail(fmt::format("is wrong: {}", error.what()));
    }
}

Watch to_watch(const FileValue& value) {
    value.allow_keys({"name", "address", "size", "frame"});
    Watch watch{value["name"].text(), value["address"].number<Address>()};
    if (value["frame"].present()) watch.frame = to_frame(value["frame"]);
    watch.size = watch.frame ? value["size"].number_or(watch.frame->size()) : value["size"].number<u32>();
    if (watch.frame && watch.size < watch.frame->size()) value["size"].fail("is less than the frame's");
    check_extent(value, watch.address, watch.size);
    return watch;
}

x87::State to_fpu(const FileValue& value) {
    value.allow_keys({"control", "status", "stack", "occupied", "registers"});
    x87::State fpu{x87::as_loaded(value["control"].number_or<u16>(0x27f)), value["status"].number_or<u16>(0),
                   value["occupied"].number_or<u8>(0)};
    const auto registers = value["registers"].list(to_float80), stack = value["stack"].list(to_float80);
    if (registers.size() > 8 || stack.size() > 8) value.fail("has more than 8 values");
    std::ranges::copy(registers, fpu.registers);
    if (!stack.empty()) set_stack(fpu, stack);
    return fpu;
}

u16 to_selector(const FileValue& value) {
    const u16 selector = value.number_or(data_selector);
    if (!keeps_flat_model(Segment::ds, selector)) value.fail("must be a flat selector: 0x23 or 0x2b");
    return selector;
}

// The keys that a case shares with each of its further calls.
NextCall to_call(const FileValue& value, std::vector<Patch> patches) {
    const FileValue registers = value["registers"];
    registers.allow_keys({"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eflags", "ds", "es"});
    Cpu cpu{.esp = Layout().entry_esp(),
            .flags = Flags::unpack(registers["eflags"].number_or<u32>(0)),
            .ds = to_selector(registers["ds"]),
            .es = to_selector(registers["es"]),
            .fpu = to_fpu(value["x87"])};
    for (const auto& [name, member] : general_registers) {
        if (registers[name].present()) cpu.*member = to_dword(registers[name]);
    }
    if (value["stack"].present() || !registers["esp"].present()) {
        Address at = cpu.esp;
        patches.push_back(dword_patch(at, return_address));
        for (const u32 argument : value["stack"].list(to_dword)) patches.push_back(dword_patch(at += 4, argument));
    }
    return {cpu, std::move(patches)};
}

NextCall to_next_call(const FileValue& value) {
    value.allow_keys({"registers", "x87", "stack", "patches"});
    return to_call(value, value["patches"].list(to_patch));
}

Case to_case(const FileValue& value) {
    if (const u32 format = value["format"].number_or(case_format); format != case_format) {
        value.fail(fmt::format("has format {}; this podlift reads format {}", format, case_format));
    }
    Case read = to_case_inputs(value, {"format", "routine", "direct", "setup"});
    read.is_direct = value["direct"].truth_or(false);
    read.routine = value["routine"].text();
    read.setup =
        std::make_shared<const Layer>(value["setup"].present() ? to_layer(value["setup"]) : Layout().thread_memory(0));
    return read;
}

} // namespace

u32 to_dword(const FileValue& value) {
    const Json& json = value.json();
    const bool negative = json.type() == Json::value_t::number_integer && json.get<i64>() >= INT32_MIN;
    return negative ? static_cast<u32>(json.get<i64>()) : value.number<u32>();
}

Bytes to_bytes(const FileValue& value) {
    const auto bytes = parse_hex_bytes(value.text());
    if (!bytes) value.fail("must be pairs of hex digits");
    return *bytes;
}

Patch to_patch(const FileValue& value) {
    const bool has_file = value["file"].present();
    value.allow_keys(has_file ? std::vector<std::string>{"address", "file", "offset", "size", "sha256"}
                              : std::vector<std::string>{"address", "bytes", "text", "file"});
    Patch patch{value["address"].number<Address>()};
    if (has_file) {
        patch.bytes = bytes_in_file(value);
    } else if (value["text"].present()) {
        if (value["bytes"].present()) value.fail("has both 'bytes' and 'text'");
        const std::string text = value["text"].text();
        patch.bytes.assign(text.begin(), text.end());
    } else {
        patch.bytes = to_bytes(value["bytes"]);
    }
    check_extent(value, patch.address, patch.bytes.size());
    return patch;
}

Layer to_layer(const FileValue& value) {
    value.allow_keys({"regions", "patches"});
    return {value["regions"].list(to_region), value["patches"].list(to_patch)};
}

x87::Float80 to_float80(const FileValue& value) {
    if (value.json().is_number()) return portable::widen(value.json().get<double>());
    const std::string text = value.text();
    const auto high = parse_hex(text.substr(0, 6));
    const auto low = text.size() == 22 ? parse_hex("0x" + text.substr(6)) : std::nullopt;
    if (!high || !low || *high > 0xffff) value.fail("must be a number, or 0x and 20 hex digits");
    return {*low, static_cast<u16>(*high)};
}

Case to_case_inputs(const FileValue& value, std::vector<std::string> more_keys) {
    more_keys.insert(more_keys.end(),
                     {"seed", "index", "registers", "x87", "stack", "memory", "next_calls", "watches"});
    value.allow_keys(more_keys);
    Layer memory = to_layer(value["memory"]);
    NextCall first = to_call(value, std::move(memory.patches));
    // In one initialiser, g++ 12 would destroy the memory twice if a later member threw.
    Case read{.cpu = first.cpu, .memory = {std::move(memory.regions), std::move(first.patches)}};
    read.seed = value["seed"].number_or<u64>(0);
    read.index = value["index"].number_or<u64>(0);
    read.next_calls = value["next_calls"].list(to_next_call);
    read.watches = value["watches"].list(to_watch);
    return read;
}

Json parse_json(const std::string& text) {
    // The library copies and compares by recursion, and each open bracket costs it many bytes.
    constexpr int max_depth = 32;
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
        const char letter = text[at];
        if (letter == '\\') ++at;
        if (letter == '"') in_string = !in_string;
        if (!in_string) depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
        if (depth > max_depth) throw Error("it nests over the limit of {} levels, at byte {}", max_depth, at + 1);
    }
    return Json::parse(text);
}

std::string problem_of(const Json::exception& error) {
    const std::string_view message = error.what();
    return std::string(message.substr(message.find("] ") + 2, 300));
}

Case read_case(const std::filesystem::path& path) {
    const std::string text = read_file(path);
    try {
        const Json json = parse_json(text);
        return to_case({&json, ""});
    } catch (const Json::exception& error) {
        throw Error("{}: {}", path.string(), problem_of(error));
    } catch (const Error& error) {
        throw Error("{}: {}", path.string(), error.what());
    }
}

} // namespace podlift::harness
