javac -d . /case/Work.java
jar --create --file work.jar --main-class Work Work.class
java -jar work.jar
