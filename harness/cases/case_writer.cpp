#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "harness/cases/case_file.hpp"
#include "harness/cases/case_json.hpp"
#include "lifter/emit/names.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::harness {

namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json list(const Items& items, Convert convert) {
    Json converted = Json::array();
    for (const auto& item : items) converted.push_back(convert(item));
    return converted;
}

Json from_region(const Region& region) {
    return {{"address", hex(region.address)},
            {"size", hex(region.size)},
            {"writable", region.writable},
            {"junk", hex(region.junk)}};
}

Json from_watch(const Watch& watch) {
    Json object{{"name", watch.name}, {"address", hex(watch.address)}, {"size", hex(watch.size)}};
    if (const auto& frame = watch.frame) {
        object["frame"] = {{"width", frame->width},
                           {"height", frame->height},
                           {"format", pixel_format_names[static_cast<int>(frame->format)]},
                           {"pitch", frame->pitch}};
    }
    return object;
}

void add_cpu(Json& object, const Cpu& cpu) {
    Json& registers = object["registers"];
    for (const auto& [name, member] : general_registers) registers[name] = hex(cpu.*member);
    registers["eflags"] = hex(cpu.flags.pack());
    if (cpu.ds != data_selector) registers["ds"] = hex(cpu.ds);
    if (cpu.es != data_selector) registers["es"] = hex(cpu.es);

    Json& fpu = object["x87"] = {{"control", hex(cpu.fpu.control)}, {"status", hex(cpu.fpu.status)}};
    if (cpu.fpu == x87::State{cpu.fpu.control, cpu.fpu.status}) return;
    fpu["occupied"] = hex(cpu.fpu.occupied);
    fpu["registers"] = list(cpu.fpu.registers, from_float80);
}

Json from_next_call(const NextCall& call) {
    Json object;
    add_cpu(object, call.cpu);
    object["patches"] = list(call.patches, from_patch);
    return object;
}

} // namespace

Json from_patch(const Patch& patch) {
    return {{"address", hex(patch.address)}, {"bytes", fmt::format("{:02x}", fmt::join(patch.bytes, ""))}};
}

Json from_layer(const Layer& layer) {
    return {{"regions", list(layer.regions, from_region)}, {"patches", list(layer.patches, from_patch)}};
}

Json from_float80(x87::Float80 value) { return fmt::format("0x{:04x}{:016x}", value.sign_exponent, value.significand); }

Json from_case_inputs(const Case& saved) {
    Json file = {{"seed", saved.seed}, {"index", saved.index}};
    add_cpu(file, saved.cpu);
    file["memory"] = from_layer(saved.memory);
    if (!saved.next_calls.empty()) file["next_calls"] = list(saved.next_calls, from_next_call);
    if (!saved.watches.empty()) file["watches"] = list(saved.watches, from_watch);
    return file;
}

std::string file_stem_of(const std::string& name) {
    const std::string identifier = lifter::to_identifier(name);
    const bool has_capital = std::ranges::any_of(name, [](u8 letter) { return std::isupper(letter) != 0; });
    if (identifier == name && !has_capital) return name;
    return fmt::format("{}-{:.12}", identifier, sha256(name));
}

std::string case_text(const Case& saved) {
    Json file = {{"format", case_format}, {"routine", saved.routine}};
    if (saved.is_direct) file["direct"] = true;
    file.update(from_case_inputs(saved));
    file["setup"] = from_layer(saved.setup ? *saved.setup : Layer{});
    return file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void save_case(const std::filesystem::path& path, const Case& saved) { write_file(path, case_text(saved)); }

} // namespace podlift::harness
