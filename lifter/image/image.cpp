#include "lifter/image/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "lifter/image/builder.hpp"
#include "lifter/image/dispatcher.hpp"
#include "support/addresses.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

namespace {

void load_raw(ImageBuilder& builder) {
    Image& image = builder.image;
    if (!builder.options.base) builder.fail("a raw dump needs `base` in the manifest's [binary] table");
    builder.map({{*builder.options.base, image.file.size(), image.file, true}});
    image.sections.push_back({"raw", *builder.options.base, static_cast<u32>(image.file.size()), true});
}

std::string versioned_name(const Symbol& symbol) {
    return symbol.version.empty() ? symbol.name : symbol.name + "@" + symbol.version;
}

bool is_called(const Symbol& symbol, std::string_view name) {
    if (!name.starts_with(symbol.name)) return false;
    const std::string_view rest = name.substr(symbol.name.size());
    return rest.empty() || (!symbol.version.empty() && (rest == "@" + symbol.version || rest == "@@" + symbol.version));
}

} // namespace

std::span<const u8> Image::bytes_at(Address address) const {
    const auto after = std::ranges::upper_bound(segments, address, {}, &Segment::address);
    if (after == segments.begin() || address >= after[-1].end()) return {};
    return std::span(after[-1].bytes).subspan(address - after[-1].address);
}

std::optional<Bytes> Image::read(Address address, u32 size) const {
    Bytes bytes;
    while (bytes.size() < size) {
        const auto part = bytes_at(address + static_cast<u32>(bytes.size()));
        if (part.empty()) return std::nullopt;
        bytes.insert(bytes.end(), part.begin(), part.begin() + std::min(part.size(), size - bytes.size()));
    }
    return bytes;
}

std::optional<u32> Image::dword_at(Address address) const {
    if (const auto bytes = bytes_at(address); bytes.size() >= 4) return boost::endian::load_little_u32(bytes.data());
    const auto straddling = read(address, 4);
    return straddling ? std::optional(boost::endian::load_little_u32(straddling->data())) : std::nullopt;
}

bool Image::in_code_section(Address address) const {
    return std::ranges::any_of(
        sections, [&](const Section& section) { return section.code && address - section.address < section.size; });
}

const Import* Image::import_at(Address address) const {
    const auto found = std::ranges::lower_bound(imports, address, {}, &Import::address);
    return found != imports.end() && found->address == address ? &*found : nullptr;
}

const Import* Image::import_named(std::string_view name) const {
    const auto found = std::ranges::find(imports, name, &Import::name);
    return found == imports.end() ? nullptr : &*found;
}

const Import* Image::unset_variable_at(Address address) const {
    if (address >= import_area) return import_at(address & ~(import_size - 1));
    const auto found =
        std::ranges::find_if(imports, [&](const Import& import) { return address - import.copy < import.copy_size; });
    return found == imports.end() ? nullptr : &*found;
}

Address Image::resolve_symbol(std::string_view name) const {
    std::vector<const Symbol*> found;
    for (const Symbol& symbol : symbols) {
        if (is_called(symbol, name)) found.push_back(&symbol);
    }
    if (found.empty()) {
        for (const auto& [forwarded, target] : forwarded_exports) {
            if (forwarded == name)
                throw Error("{}: '{}' is forwarded to {}, so its code is there", path.string(), name, target);
        }
        std::vector<std::string> names(symbols.size());
        std::ranges::transform(symbols, names.begin(), &Symbol::name);
        throw Error("{}: no symbol '{}'{}", path.string(), name,
                    names.empty() ? "; the file has no symbols, so give an address" : nearest_hint(name, names));
    }
    for (const auto preferred : {&Symbol::exported, &Symbol::default_version}) {
        if (std::ranges::none_of(found, preferred)) continue;
        std::erase_if(found, [&](const Symbol* symbol) { return !(symbol->*preferred); });
    }
    const Symbol& first = *found.front();
    for (const Symbol* other : found) {
        if (other->address == first.address) continue;
        throw Error("{}: symbol '{}' is ambiguous: {} at {:#x}, and {} at {:#x}", path.string(), name,
                    versioned_name(first), first.address, versioned_name(*other), other->address);
    }
    if (first.ifunc) {
        throw Error(
            "{}: symbol '{}' is an IFUNC: the code at {:#x} only picks an implementation; give the address of one",
            path.string(), name, first.address);
    }
    return first.address;
}

Image load_image(const std::filesystem::path& path, const LoadOptions& options) {
    Image image;
    image.path = path;
    image.file = read_file(path);
    image.sha256 = sha256(image.file);

    ImageBuilder builder(image, options);
    if (image.file.empty()) builder.fail("the file is empty");
    if (options.raw) {
        load_raw(builder);
    } else if (const auto linear = find_linear_executable(image.file)) {
        load_linear_executable(builder, *linear);
    } else if (image.file.starts_with("MZ")) {
        load_pe(builder);
    } else if (image.file.starts_with("\177ELF")) {
        load_elf(builder);
    } else {
        builder.fail("not a PE, ELF, LE or LX file; for a raw dump, set `format = \"raw\"` and `base` under [binary]");
    }
    bind_watcom_thread(builder);
    image.has_io_privilege = options.has_io_privilege.value_or(image.format == ImageFormat::le);
    if (image.has_io_privilege) {
        for (const char* name : {port_in_name, port_out_name})
            builder.import_named(name, ImageBuilder::Origin::other_library).stubbed = true;
    }
    builder.finish();
    if (image.format == ImageFormat::pe || image.format == ImageFormat::raw)
        image.segments.push_back({dispatcher::entry, {assembled_dispatcher().begin(), assembled_dispatcher().end()}});
    return image;
}

std::optional<Address> image_address_lacking_prefix(Address address, const Image& image) {
    const auto meant = digits_as_hex(address);
    const bool fits_better = meant && image.bytes_at(address).empty() && !image.bytes_at(*meant).empty();
    return fits_better ? meant : std::nullopt;
}

} // namespace podlift::lifter
