#include "harness/subject/port/source_index.hpp"

#include <charconv>
#include <sstream>

namespace podlift::harness {

SourceIndex::SourceIndex(const lifter::Sources& sources) {
    constexpr std::string_view mark = "at(0x";
    for (const auto& [file, text] : sources) {
        if (!file.starts_with("routines/")) continue;
        std::istringstream lines(text);
        int number = 0;
        Address address = 0;
        for (std::string line; ++number, std::getline(lines, line);) {
            std::string_view code = std::string_view(line).substr(0, line.find("//"));
            while (true) {
                const std::size_t place = code.find(mark);
                if (code.substr(0, place).find("flags") != std::string_view::npos) with_flags_.insert(address);
                if (place == std::string_view::npos) break;
                code.remove_prefix(place + mark.size());
                std::from_chars(code.data(), code.data() + code.size(), address, 16);
                const std::size_t first = line.find_first_not_of(" \t");
                lines_.emplace(address,
                               SourceLine{file, number, line.substr(first, line.find_last_not_of(" \r") + 1 - first)});
            }
        }
    }
}

const SourceLine* SourceIndex::find(Address address, Address nearby) const {
    const auto [first, last] = lines_.equal_range(address);
    const auto neighbour = lines_.find(nearby);
    for (auto line = first; line != last && neighbour != lines_.end(); ++line) {
        if (line->second.file == neighbour->second.file) return &line->second;
    }
    return first == last ? nullptr : &first->second;
}

std::set<std::string> SourceIndex::files_without(const std::set<Address>& instructions) const {
    std::set<std::string> files;
    for (const auto& [address, line] : lines_) files.insert(line.file);
    for (const auto& [address, line] : lines_) {
        if (instructions.contains(address)) files.erase(line.file);
    }
    return files;
}

} // namespace podlift::harness
