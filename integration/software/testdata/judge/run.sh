g++ -O2 -o /out/sum /case/sum.cpp
javac -d /out /case/Sum.java
