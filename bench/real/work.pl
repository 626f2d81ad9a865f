# Hashes, arrays and regular expressions. Usage: perl work.pl ROUNDS
use strict;
use warnings;

my (%index, $sum);
for my $round (1 .. $ARGV[0]) {
    my $text = join ' ', map { "w$round-$_" x (1 + $_ % 7) } 1 .. 5000;
    $text =~ s/-(\d)/+$1/g;
    my $position = 0;
    for my $word (sort split / /, $text) {
        my $key = ($round * 7919 + 31 * $position++) % 50000;
        $index{$key} = { word => $word, parts => [ split /\+/, $word ] };
    }
    $sum += length $text;
}
$sum += @{ $_->{parts} } + length $_->{word} for values %index;
print "$sum\n";
