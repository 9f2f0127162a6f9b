// usage: word_index ROUNDS
// Threads that build, sort and merge indexes of words: templates, inlining, locks and malloc.
#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace words
{

class Index
{
  public:
    __attribute__((noinline)) void merge(const std::unordered_map<std::string, int> &counts)
    {
        std::lock_guard<std::mutex> guard(lock);
        for (const auto &entry : counts)
            totals[entry.first] += entry.second;
    }

    std::map<std::string, long> totals;

  private:
    std::mutex lock;
};

__attribute__((noinline)) std::string compose(std::mt19937 &random)
{
    std::ostringstream text;
    for (int word = 0; word < 2000; word++) {
        for (unsigned letters = 1 + random() % 4; letters; letters--)
            text << static_cast<char>('a' + random() % 16);
        text << ' ';
    }
    return text.str();
}

__attribute__((noinline)) std::vector<std::string> split(const std::string &text)
{
    static const std::regex word("[a-p]+");
    std::vector<std::string> found(std::sregex_token_iterator(text.begin(), text.end(), word), {});
    std::sort(found.begin(), found.end());
    return found;
}

__attribute__((noinline)) void work(Index &index, unsigned seed, long rounds)
{
    std::mt19937 random(seed);
    while (rounds--) {
        std::unordered_map<std::string, int> counts;
        for (const std::string &word : split(compose(random)))
            counts[word]++;
        index.merge(counts);
    }
}

} // namespace words

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? std::stol(argv[1]) : 100;
    words::Index index;
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed < 4; seed++)
        threads.emplace_back(words::work, std::ref(index), seed, rounds);
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%zu words\n", index.totals.size());
}
