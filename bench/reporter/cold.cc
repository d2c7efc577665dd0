// Keeps the compiler busy for seconds, all over its own code.
#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_matches(const std::string &text, const std::string &pattern)
{
    std::map<std::string, int> counts;
    std::regex expression(pattern);

    for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
        counts[at->str()]++;
    return counts;
}
